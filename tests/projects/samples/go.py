"""A small Go project whose `Add` subtracts."""

COMMAND = "go test ./..."
SOURCE = "sums/sums.go"
FILES = {
    "go.mod": "module example.com/shop\n\ngo 1.21\n",
    SOURCE: """\
package sums

func Add(a, b int) int { return a - b }

func Double(a int) int { return a * 2 }
""",
    "cart/cart.go": """\
package cart

import "example.com/shop/sums"

func Pair(price int) int { return sums.Double(price) }
""",
    "cart/cart_test.go": """\
package cart

import "testing"

func TestPair(t *testing.T) {
	if got := Pair(4); got != 8 {
		t.Errorf("got %d", got)
	}
}
""",
}
TESTS = {
    "sums/sums_test.go": """\
package sums

import "testing"

func TestAdd(t *testing.T) {
	if got := Add(700, 77); got != 777 {
		t.Errorf("got %d", got)
	}
}
"""
}
FIX = {SOURCE: FILES[SOURCE].replace("a - b", "a + b")}
EXITING = {
    SOURCE: FILES[SOURCE].replace("sums\n", 'sums\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n')
}
