package config

import (
	"fmt"
	"net"
	"strconv"
)

// ParseAddresses reads a list of HOST:PORT.
func ParseAddresses(list string) ([]string, error) { return ParseList(list, ParseAddress) }

// ParseAddress refuses anything but HOST:PORT. The host may be empty.
func ParseAddress(address string) (string, error) {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return address, fmt.Errorf("%q is not an address of the form HOST:PORT, such as %s", address, DefaultAddress)
	}
	return address, nil
}
