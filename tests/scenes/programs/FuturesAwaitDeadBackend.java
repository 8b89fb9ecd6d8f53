// 40 threads wait for futures that an event loop would complete, if the backend ever answered.
//
// kind: hung_peer
// says: 40 threads .*fetchPrice.* 127.0.0.1:
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousSocketChannel;

public class FuturesAwaitDeadBackend {
    static ServerSocket backend;

    static void fetchPrice() {
        try (AsynchronousSocketChannel channel = AsynchronousSocketChannel.open()) {
            channel.connect(backend.getLocalSocketAddress()).get();
            channel.write(ByteBuffer.allocate(1)).get();
            channel.read(ByteBuffer.allocate(1)).get();
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }

    public static void main(String[] arguments) throws Exception {
        backend = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
        for (int i = 0; i < 40; i++) new Thread(FuturesAwaitDeadBackend::fetchPrice).start();
        Thread.sleep(500);
        System.out.println("ready");
    }
}
