package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// maxInputBytes is far above what a hub accepts. It only keeps a wrong file from filling memory.
const maxInputBytes = 256 << 20

// readInput reads a file, or standard input for "-". Errors about the content should call it name.
func readInput(cmd *cobra.Command, path string) (name string, data []byte, err error) {
	name, source := "standard input", cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", nil, fmt.Errorf("%w; check the path", err)
		}
		defer file.Close()
		name, source = path, file
	}
	data, err = io.ReadAll(io.LimitReader(source, maxInputBytes+1))
	if len(data) > maxInputBytes {
		return "", nil, fmt.Errorf("%s is larger than %d MiB; check that it is the right file", name, maxInputBytes>>20)
	}
	return name, data, err
}
