// Threads that wait in each of Java's ways. Writes what Java itself knows of them to the file
// "truth", in the form that agree.py reads, and says "ready". With -Xbatch, those that call
// outer() are in compiled code, with calls inlined. One more thread spins from when the file "spin"
// appears until "stop" does.
import java.io.PrintWriter;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class Waits {
    interface Job { void run() throws Exception; }
    static class Ledger {}
    static class Rate { int of(int n) { return n + 1; } }
    static class LateRate extends Rate { int of(int n) { return n + 2; } }
    static class Settings {
        static { try { rest(); } catch (InterruptedException problem) { throw new Error(problem); } }
        static void use() {}
    }

    static final Map<String, String> expected = new ConcurrentHashMap<>();
    static final Object accounts = new Object(), bell = new Object();
    static final ReentrantLock gate = new ReentrantLock();
    static Rate rate = new Rate();
    static volatile int total;
    static volatile boolean spinning;

    static Thread start(String name, String kind, String what, String owner, Job job) {
        expected.put(name, kind + "\t" + what + "\t" + owner);
        Thread thread = new Thread(() -> {
            try { job.run(); } catch (Exception problem) { problem.printStackTrace(); }
        }, name);
        thread.start();
        settle(thread);
        return thread;
    }

    static void useSettings() { Settings.use(); }

    // Java calls a thread runnable while it waits for a class.
    static boolean isWaiting(Thread thread) {
        if (thread.getState() != Thread.State.RUNNABLE) return true;
        StackTraceElement[] stack = thread.getStackTrace();
        return stack.length > 0 && stack[0].getMethodName().equals("useSettings");
    }

    static void settle(Thread thread) {
        for (int still = 0; still < 3; still = isWaiting(thread) ? still + 1 : 0) LockSupport.parkNanos(5_000_000);
    }

    public static void rest() throws InterruptedException { Thread.sleep(3_600_000); }

    static Thread startResting(String name, Job job) { return start(name, "sleep", "Thread.sleep", "", job); }

    static int inner(Object lock, int n) {
        synchronized (lock) { return total += n; }
    }

    static int middle(Object lock, int n) {
        return inner(lock, n + 1) + 1;
    }

    static int outer(Object lock, int n) {
        return middle(lock, n * 3) + 1;
    }

    // Loading LateRate discards this method's compiled code, under a thread that is in it.
    static int discarded(Object lock, int n) {
        return outer(lock, n) + rate.of(n);
    }

    static int churn(int n) { return n * 31 + (n >> 3); }

    static void spin() {
        for (int n = 0; spinning; n = churn(n) + 1) total = n;
    }

    static void recurse(int depth) throws Exception {
        if (depth > 0) recurse(depth - 1);
        Waits.class.getMethod("rest").invoke(null);
    }

    static void monitors() throws Exception {
        Ledger ledger = new Ledger();
        for (int i = 0; i < 30_000; i++) outer(ledger, i);
        for (int i = 0; i < 30_000; i++) discarded(ledger, i);
        Thread holder = startResting("holds accounts", () -> { synchronized (accounts) { rest(); } });
        startResting("holds ledger", () -> { synchronized (ledger) { ledger.wait(1); rest(); } });
        startResting("holds class", () -> { synchronized (Ledger.class) { rest(); } });
        start("wants accounts", "lock", "monitor of Waits.accounts", "holds accounts", () -> outer(accounts, 1));
        start("wants ledger", "lock", "monitor of a Waits$Ledger", "holds ledger", () -> discarded(ledger, 1));
        start("wants class", "lock", "monitor of class Waits$Ledger", "holds class", () -> { synchronized (Ledger.class) { total++; } });
        rate = (Rate) Class.forName("Waits$LateRate").getDeclaredConstructor().newInstance();
        start("waits", "condition", "monitor of Waits.bell", "", () -> { synchronized (bell) { bell.wait(); } });
        startResting("initializes", () -> Settings.use());
        start("wants settings", "lock", "initialization of class Waits$Settings", "initializes", Waits::useSettings);
        start("joins", "join", "thread", "holds accounts", holder::join);
    }

    static void locks() throws Exception {
        ReadWriteLock written = new ReentrantReadWriteLock(), read = new ReentrantReadWriteLock();
        Lock other = new ReentrantLock();
        startResting("holds locks", () -> { gate.lock(); written.writeLock().lock(); read.readLock().lock(); rest(); });
        start("wants gate", "lock", "ReentrantLock Waits.gate", "holds locks", () -> gate.lock());
        start("reads", "lock", "ReentrantReadWriteLock", "holds locks", () -> written.readLock().lock());
        start("writes", "lock", "ReentrantReadWriteLock", "holds locks", () -> read.writeLock().lock());
        start("awaits", "condition", "Condition", "", () -> { other.lock(); other.newCondition().await(); });
        start("permit", "permit", "Semaphore", "", new Semaphore(0)::acquire);
        start("latch", "result", "CountDownLatch", "", new CountDownLatch(1)::await);
        start("takes", "condition", "BlockingQueue", "", new LinkedBlockingQueue<>()::take);
        start("puts", "permit", "full BlockingQueue", "", () -> new ArrayBlockingQueue<>(1, false, Arrays.asList(1)).put(2));
    }

    static ExecutorService pool(String name, String wait) {
        expected.put(name, wait);
        return Executors.newCachedThreadPool(job -> new Thread(job, name));
    }

    static void pools() throws Exception {
        ExecutorService idle = pool("idle", "work\tThreadPoolExecutor\t");
        ((ThreadPoolExecutor) idle).setKeepAliveTime(1, TimeUnit.HOURS);
        idle.submit(() -> 0).get();
        Future<?> future = pool("busy", "sleep\tThread.sleep\t").submit(() -> { rest(); return 0; });
        start("future", "result", "Future", "busy", future::get);
    }

    static void writeTruth() throws Exception {
        try (PrintWriter truth = new PrintWriter("truth", "UTF-8")) {
            for (Thread thread : Thread.getAllStackTraces().keySet()) {
                if (!expected.containsKey(thread.getName())) continue;
                settle(thread);
                truth.print(thread.getName() + "\t" + expected.get(thread.getName()));
                for (StackTraceElement frame : thread.getStackTrace())
                    truth.print("\t" + frame.getClassName() + "." + frame.getMethodName() + " (" +
                                (frame.isNativeMethod() ? "native method" : frame.getFileName() + ":" + frame.getLineNumber()) + ")");
                truth.println();
            }
        }
    }

    static void awaitFile(String name) throws Exception {
        while (!new java.io.File(name).delete()) Thread.sleep(50);
    }

    public static void main(String[] arguments) throws Exception {
        monitors();
        locks();
        pools();
        startResting("longer than the kernel's: \u00e9, \u7dda, \ud83e\uddf5", () -> recurse(40));
        System.gc();
        writeTruth();
        System.out.println("ready");
        awaitFile("spin");
        spinning = true;
        new Thread(Waits::spin, "spins").start();
        awaitFile("stop");
        spinning = false;
        rest();
    }
}
