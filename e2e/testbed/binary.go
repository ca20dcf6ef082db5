package testbed

import (
	"context"
	"os"
)

// WithBinary builds the reach program, and keeps it for as long as use runs.
func WithBinary(ctx context.Context, use func(binary string) error) error {
	dir, err := os.MkdirTemp("", "reach-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, err := Build(ctx, dir)
	if err != nil {
		return err
	}
	return use(binary)
}
