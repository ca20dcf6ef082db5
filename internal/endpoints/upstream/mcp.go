package upstream

import "errors"

func openMCP(Target) (Client, error) { return nil, errors.ErrUnsupported }
