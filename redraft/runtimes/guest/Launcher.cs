using System;
using System.Diagnostics;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text;

// Calls the program's Main, and writes the mark if it returns.
class Launcher : TraceListener {
    // By itself, Mono goes on after a failed Debug.Assert and exits with 0.
    public override void Fail(string message, string detail) {
        Console.Error.WriteLine("Assertion failed. " + message + "\n" + Environment.StackTrace);
        Environment.Exit(1);
    }

    public override void Write(string message) {}

    public override void WriteLine(string message) {}

    static int Main() {
        Debug.Listeners.Clear();
        Debug.Listeners.Add(new Launcher());
        var main = Assembly.LoadFrom("program.exe").EntryPoint;
        var arguments = main.GetParameters().Length == 0 ? null : new object[] { new string[0] };
        object status;
        try {
            status = main.Invoke(null, arguments);
        } catch (TargetInvocationException thrown) {
            Console.Error.WriteLine(thrown.InnerException);
            return 1;
        }
        var mark = Encoding.ASCII.GetBytes(Environment.GetEnvironmentVariable("REDRAFT_MARK"));
        write(3, mark, (IntPtr)mark.Length);
        return status as int? ?? Environment.ExitCode;
    }

    [DllImport("libc")]
    static extern IntPtr write(int descriptor, byte[] bytes, IntPtr count);
}
