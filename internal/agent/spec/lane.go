package spec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/leatstream/leat/internal/config"
)

var errNoKind = errors.New(`a lane needs the key "type": value, map, command or join`)

// laneShape adds a lane to the type, once it has been read.
func (t *Type) laneShape(name string) config.Shape {
	l := Lane{Name: name}
	keys := config.Keys{
		"type":   config.Choice(&l.Kind, Value, Map, Command, Join),
		"topic":  topicShape(&l.Topic),
		"feed":   t.feedShape(&l),
		"from":   t.sourceShape(&l),
		"reduce": config.Choice(&l.Reduce, Sum, Count, Min, Max, Mean),
	}
	return config.Checked{Shape: keys, Check: func() error {
		if t.Lanes = append(t.Lanes, l); len(t.Lanes) > MaxLanes {
			return fmt.Errorf("an agent type may have %d lanes at most", MaxLanes)
		}
		return t.checkLane(l)
	}}
}

func (t *Type) sourceShape(l *Lane) config.Shape {
	from := &Source{Node: t.Node}
	keys := config.Keys{
		"node": config.Parsed(&from.Node, ParsePattern),
		"lane": config.Text(&from.Lane),
	}
	return config.Checked{Shape: keys, Check: func() error {
		if l.From = from; from.Lane == "" {
			return errors.New(`the key "lane" is needed, with the name of the lane to follow`)
		}
		return nil
	}}
}

func (t *Type) checkLane(l Lane) error {
	switch {
	case !laneName.MatchString(l.Name):
		return errors.New("that is not a valid name for a lane; use up to 100 of A-Z a-z 0-9 _ - and do not begin with -")
	case l.Kind == "":
		return errNoKind
	case l.Kind == Command && (l.Feed != nil || l.From != nil || l.Reduce != ""):
		return errors.New(`a command lane holds nothing, so it takes only "type" and "topic"`)
	case l.Kind == Command && l.Topic == "":
		return errors.New(`a command lane needs the key "topic", with the topic that gets its commands`)
	case l.Kind != Command && l.Topic != "":
		return errors.New(`"topic" is for command lanes; to fill a lane from a topic, write "feed: {topic: NAME}"`)
	case l.Feed != nil && l.From != nil:
		return errors.New(`a lane has either "feed" or "from"; make two lanes of it`)
	case l.Reduce != "" && l.Kind != Value:
		return errors.New(`"reduce" gives one value, so the lane's type must be value`)
	case l.From == nil && l.Reduce != "":
		return errors.New(`"reduce" needs a map or a join to reduce, as in "from: {lane: units}"`)
	case l.From == nil && l.Kind == Join:
		return errors.New(`a join needs the lanes to join, as in "from: {node: /unit/:id, lane: latest}"`)
	case l.Feed != nil:
		return t.checkFeed(l)
	case l.From != nil:
		return t.checkRange(l)
	}
	return nil
}

// checkRange sees to it that a join ranges over agents, and that no other lane does.
func (t *Type) checkRange(l Lane) error {
	params := l.From.Node.Params()
	free := slices.DeleteFunc(slices.Clone(params), t.Node.Has)
	switch {
	case l.Kind != Join && len(free) > 0:
		return fmt.Errorf("%s has no :%s, so %s stands for many agents; name one, or use a lane of type join", t.Node, free[0], l.From.Node)
	case l.Kind == Join && len(params) > 0 && len(free) == 0:
		return fmt.Errorf(`:%s stands for this agent's own, as %s has it too, so there is only one agent to join; give the parameter in "from" another name`, params[len(params)-1], t.Node)
	}
	return nil
}
