// The packages that the warm cache holds. Any other is built by the program that imports it.
package main

import (
	_ "bufio"
	_ "bytes"
	_ "container/heap"
	_ "crypto/md5"
	_ "encoding/hex"
	_ "fmt"
	_ "math"
	_ "math/big"
	_ "math/rand"
	_ "regexp"
	_ "sort"
	_ "strconv"
	_ "strings"
	"testing"
	_ "unicode"
)

func TestNothing(*testing.T) {}
