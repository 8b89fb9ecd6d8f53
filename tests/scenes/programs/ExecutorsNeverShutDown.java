// Each request makes an executor and forgets it, so 120 pools of one thread each stay.
//
// kind: leak
// says: 120 threads .* never shut down
import java.util.concurrent.Executors;

public class ExecutorsNeverShutDown {
    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 120; i++) Executors.newFixedThreadPool(1).submit(() -> {}).get();
        System.out.println("ready");
    }
}
