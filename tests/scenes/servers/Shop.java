// usage: Shop PORT BACKEND-PORT
// Tomcat, with a page that needs nothing and a page that calls a backend which never answers.
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.URI;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

public class Shop extends HttpServlet {
    static String backend;

    static byte[] fetchStock() throws IOException {
        return URI.create(backend).toURL().openStream().readAllBytes();
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        boolean wantsStock = request.getRequestURI().equals("/stock");
        response.getOutputStream().write(wantsStock ? fetchStock() : "welcome".getBytes());
    }

    public static void main(String[] arguments) throws Exception {
        backend = "http://127.0.0.1:" + arguments[1];
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(Integer.parseInt(arguments[0]));
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "shop", new Shop());
        context.addServletMappingDecoded("/", "shop");
        tomcat.start();
        tomcat.getServer().await();
    }
}
