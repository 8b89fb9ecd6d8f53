// Two threads are deadlocked on two monitors, and 150 requests wait behind them.
//
// kind: deadlock
// says: 150 threads .* JavaDeadlock.accounts.* "transfer".* JavaDeadlock.ledger.* "audit"
public class JavaDeadlock {
    static final Object accounts = new Object(), ledger = new Object();

    static void nap(long ms) {
        try { Thread.sleep(ms); } catch (InterruptedException ignored) {}
    }

    static void lockBoth(Object first, Object second) {
        synchronized (first) { nap(200); synchronized (second) {} }
    }

    public static void main(String[] arguments) {
        new Thread(() -> lockBoth(accounts, ledger), "transfer").start();
        new Thread(() -> lockBoth(ledger, accounts), "audit").start();
        nap(500);
        for (int i = 0; i < 150; i++) new Thread(() -> lockBoth(accounts, ledger), "request-" + i).start();
        nap(1000);
        System.out.println("ready");
    }
}
