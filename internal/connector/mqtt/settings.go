package mqtt

import (
	"errors"
	"math"
	"time"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

type settings struct {
	origin connector.Origin

	url, user, password, clientID string
	tls                           tlsSettings
	keepAlive                     time.Duration

	filter       filter
	qos          int
	cleanSession bool
	retained     bool
	format       string
}

// NewSource returns a source whose defaults lose no message.
func NewSource(origin connector.Origin) connector.Settings {
	return &Source{settings: settings{origin: origin, keepAlive: time.Minute, qos: 1, retained: true, format: binaryFormat}}
}

// Shape takes the names of both layouts in either.
func (s *settings) Shape() config.Shape {
	url := config.Value(func(text string) error {
		if s.url != "" {
			return errors.New("url and mqtt_url are the same setting; give one")
		}
		s.url = text
		_, err := parseBroker(text)
		return err
	})
	topic := config.Value(func(text string) (err error) {
		if s.filter.text != "" {
			return errors.New("topic and mqtt_topic are the same setting; give one")
		}
		s.filter, err = parseFilter(text)
		return err
	})
	return config.Checked{Check: s.check, Shape: s.tls.addTo(config.Keys{
		"url": url, "mqtt-url": url,
		"topic": topic, "mqtt-topic": topic,
		"username":            mqttString(&s.user),
		"password":            mqttString(&s.password),
		"client-id":           mqttString(&s.clientID),
		"timeout":             config.Checked{Shape: connector.Duration(&s.keepAlive), Check: s.checkKeepAlive},
		"qos":                 config.Int(&s.qos, 0, 1),
		"clean-session":       config.Bool(&s.cleanSession),
		"retained":            config.Bool(&s.retained),
		"payload-output-type": config.Choice(&s.format, binaryFormat, jsonFormat, rawFormat),
	})}
}

// mqttString refuses what Paho would cut short.
func mqttString(into *string) config.Value {
	return config.Parsed(into, func(text string) (string, error) {
		if len(text) > math.MaxUint16 {
			return "", errors.New("MQTT allows it at most 65535 bytes")
		}
		return text, nil
	})
}

func (s *settings) checkKeepAlive() error {
	if s.keepAlive%time.Second != 0 || s.keepAlive > math.MaxUint16*time.Second {
		return errors.New("MQTT needs a whole number of seconds, from 1 to 65535")
	}
	return nil
}

func (s *settings) check() error {
	_, urlIsSecret := s.origin.Secrets[urlSecret]
	switch {
	case s.url == "" && !urlIsSecret:
		return errors.New("there is no broker to connect to; set url (or mqtt_url), or the secret " + urlSecret)
	case s.filter.text == "":
		return errors.New("there is nothing to subscribe to; set topic (or mqtt_topic), such as 'sensors/#'")
	case s.url == "":
		return nil // the secret may not be known yet
	}
	_, err := s.broker()
	return err
}

// Needs implements the optional method of [connector.Settings].
func (s *settings) Needs() connector.Needs { return connector.Needs{Files: s.tls.usesFiles()} }
