package <package>

import (
	redraftOS "os"
	redraftTesting "testing"
)

// Tests run in the order of their files' names, so this one is last.
func TestRedraftFinished(*redraftTesting.T) {
	<call>
	redraftOS.NewFile(3, "").WriteString("<mark>")
}
