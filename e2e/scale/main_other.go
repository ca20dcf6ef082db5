//go:build !linux

package main

import "log"

func main() { log.Fatal("scale needs Linux") }
