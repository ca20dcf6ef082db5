package upstream

import "errors"

func openA2A(Target) (Client, error) { return nil, errors.ErrUnsupported }
