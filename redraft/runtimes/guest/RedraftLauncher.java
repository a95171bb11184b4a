import java.io.FileOutputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;

/** Calls the first `main` among the named classes, and writes the mark if it returns. */
public class RedraftLauncher {
    public static void main(String[] arguments) throws Throwable {
        for (String name : arguments[0].split(",")) {
            Method main;
            try {
                main = Class.forName(name, false, RedraftLauncher.class.getClassLoader())
                        .getMethod("main", String[].class);
            } catch (ClassNotFoundException | NoSuchMethodException absent) {
                continue;
            }
            main.setAccessible(true);
            try {
                main.invoke(null, (Object) new String[0]);
            } catch (InvocationTargetException thrown) {
                throw thrown.getCause();
            }
            try (FileOutputStream mark = new FileOutputStream("/dev/fd/3")) {
                mark.write(System.getenv("REDRAFT_MARK").getBytes());
            }
            return;
        }
        throw new NoSuchMethodError("no class outside a package has a main method");
    }
}
