"""The sandbox that needs no root and no namespaces: Landlock, a seccomp filter and a warden."""
