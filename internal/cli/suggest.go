package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
)

// withSuggestion adds the name that was probably meant to an error about one that does
// not exist. The name is taken from the error, so every command gets this.
func (a *app) withSuggestion(err error) error {
	var pattern string
	var list lister
	switch {
	case errors.Is(err, client.ErrTopicNotFound):
		pattern, list = `topic "([^"]+)" does not exist`, topicNames
	case errors.Is(err, client.ErrConsumerNotFound):
		pattern, list = `consumer "([^"]+)"`, consumerNames
	default:
		return err
	}
	if typed := regexp.MustCompile(pattern).FindStringSubmatch(err.Error()); typed != nil {
		names := a.tryToList(context.Background(), list)
		if meant, ok := config.Closest(typed[1], names); ok && !slices.Contains(names, typed[1]) {
			return advise(err, fmt.Sprintf("did you mean %q?", meant))
		}
	}
	return err
}
