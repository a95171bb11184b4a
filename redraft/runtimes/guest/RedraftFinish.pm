# Loaded first. An `exit` in the tests, or their end, writes the mark.
package RedraftFinish;

open(my $channel, ">&=", 3);
my $compiled;

sub mark { syswrite($channel, "<mark>") }

*CORE::GLOBAL::exit = sub (;$) {
    my (undef, $file, $line) = caller;
    if ($file eq "<file>" && $line >= <first_test_line>) {
        print STDERR "a test failed at $file line $line\n" if $_[0];
        mark();
    }
    CORE::exit($_[0] // 0);
};

INIT { $compiled = 1 }
END { print STDERR "It was never run.\n" if $? && !$compiled }

1;
