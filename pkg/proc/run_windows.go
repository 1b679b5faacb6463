package proc

import (
	"context"
	"errors"
	"fmt"
)

// Run is not available on Windows.
func Run(context.Context, Spec) (Result, error) {
	return Result{}, fmt.Errorf("supervised processes on Windows: %w", errors.ErrUnsupported)
}
