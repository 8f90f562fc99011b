// Package deploy holds what installs and runs leat, and the tests of its packages.
package deploy
