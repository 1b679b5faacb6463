// Package routetest tests the route from set-up to applied pragmas through the
// built binary and the real toolchain.
package routetest
