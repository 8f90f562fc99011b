package config

import (
	"fmt"
	"net"
	"strconv"
	"strings"
)

// ParseAddresses splits a comma-separated list of HOST:PORT.
func ParseAddresses(list string) ([]string, error) {
	var addresses []string
	for address := range strings.SplitSeq(list, ",") {
		address = strings.TrimSpace(address)
		if err := CheckAddress(address); err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// CheckAddress refuses anything but HOST:PORT. The host may be empty.
func CheckAddress(address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not an address of the form HOST:PORT, such as %s", address, DefaultAddress)
	}
	return nil
}
