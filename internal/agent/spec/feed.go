package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/dotpath"
)

var topicName = regexp.MustCompile(`^[\w.-]{1,249}$`)

func (t *Type) feedShape(l *Lane) config.Shape {
	feed := new(Feed)
	keys := config.Keys{
		"topic":      topicShape(&feed.Topic),
		"id":         t.idShape(feed),
		"key":        pathShape(func(path dotpath.Path) { feed.Key = &path }),
		"value":      config.Parsed(&feed.Value, dotpath.Parse),
		"transforms": chains.Transforms(&feed.Steps),
		"on-error": config.Value(func(text string) (err error) {
			if feed.OnError, err = chains.ParseOnError(text); feed.OnError.DeadLetter != "" {
				return checkTopic(feed.OnError.DeadLetter)
			}
			return err
		}),
	}
	return config.Checked{Shape: keys, Check: func() error { l.Feed = feed; return nil }}
}

// idShape is a path, or a map from each of the pattern's parameters to a path.
func (t *Type) idShape(feed *Feed) config.Shape {
	params := t.Node.Params()
	if len(params) == 0 {
		return config.Refused(fmt.Sprintf("has no use, since %s is a single agent; leave it out", t.Node))
	}
	paths := map[string]dotpath.Path{}
	pathOf := func(param string) config.Shape {
		if !t.Node.Has(param) {
			return config.Refused(fmt.Sprintf("is not a parameter of %s", t.Node))
		}
		return pathShape(func(path dotpath.Path) { paths[param] = path })
	}
	return config.Checked{Shape: config.Forms{Single: pathOf(params[0]), Map: config.Entries(pathOf)}, Check: func() error {
		if len(paths) < len(params) {
			return t.errIDs()
		}
		for _, param := range params {
			feed.ID = append(feed.ID, paths[param])
		}
		return nil
	}}
}

func (t *Type) errIDs() error {
	return fmt.Errorf(`a feed needs a path for each parameter of %s, as in "id: {%s: PATH}"`, t.Node, strings.Join(t.Node.Params(), ": PATH, "))
}

func (t *Type) checkFeed(l Lane) error {
	params, feed := len(t.Node.Params()), l.Feed
	switch {
	case feed.Topic == "":
		return errors.New(`a feed needs the key "topic"`)
	case feed.Topic == feed.OnError.DeadLetter:
		return errors.New("a feed would read its own dead letters again; give them another topic")
	case params > 1 && feed.ID == nil:
		return t.errIDs()
	case l.Kind == Value && feed.Key != nil:
		return errors.New(`a feed's "key" is for map lanes; the path that picks the agent is "id"`)
	case l.Kind == Map && feed.Key == nil && params == 1 && feed.ID == nil:
		return errors.New(`the record's key cannot pick both the agent and the entry; give the feed an "id" or a "key"`)
	}
	return nil
}

func pathShape(use func(dotpath.Path)) config.Value {
	return func(text string) error {
		path, err := dotpath.Parse(text)
		use(path)
		return err
	}
}

func topicShape(into *string) config.Value {
	return func(text string) error { *into = text; return checkTopic(text) }
}

func checkTopic(name string) error {
	switch {
	case !topicName.MatchString(name) || slices.Contains([]string{".", ".."}, name):
		return fmt.Errorf("%.260q is not a topic's name; use up to 249 of A-Z a-z 0-9 . _ -", name)
	case strings.HasPrefix(name, topicPrefix):
		return fmt.Errorf(`topics named %sNAME hold agents' state; use another topic, or "from" to follow a lane`, topicPrefix)
	}
	return nil
}
