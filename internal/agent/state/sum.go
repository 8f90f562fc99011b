package state

import (
	"math/big"
	"strconv"
	"strings"
	"sync"

	"github.com/leatstream/leat/internal/agent/recon"
)

// meanPlaces is how many more decimal places a mean has than its sum.
const meanPlaces = 16

var powersOfTen = sync.OnceValue(func() (powers []*big.Int) {
	for power := big.NewInt(1); len(powers) <= recon.MaxDigits; power = new(big.Int).Mul(power, big.NewInt(10)) {
		powers = append(powers, power)
	}
	return powers
})

// A sum is exact: it is units / 10^places.
type sum struct {
	units  big.Int
	places int
	// digits and scaled are kept only for their memory.
	digits, scaled big.Int
}

func (s *sum) add(number string)    { s.units.Add(&s.units, s.inUnits(number)) }
func (s *sum) remove(number string) { s.units.Sub(&s.units, s.inUnits(number)) }

// inUnits first makes the sum's unit small enough for the number.
func (s *sum) inUnits(number string) *big.Int {
	whole, fraction, _ := strings.Cut(number, ".")
	if len(fraction) > s.places {
		s.units.Mul(&s.units, powersOfTen()[len(fraction)-s.places])
		s.places = len(fraction)
	}
	if small, err := strconv.ParseInt(whole+fraction, 10, 64); err == nil {
		s.digits.SetInt64(small)
	} else {
		s.digits.SetString(whole+fraction, 10)
	}
	if len(fraction) == s.places {
		return &s.digits
	}
	return s.scaled.Mul(&s.digits, powersOfTen()[s.places-len(fraction)])
}

// trim drops the places that members needed which have gone.
func (s *sum) trim() {
	for ; s.places > 0; s.places-- {
		if s.scaled.QuoRem(&s.units, powersOfTen()[1], &s.digits); s.digits.Sign() != 0 {
			return
		}
		s.units.Set(&s.scaled)
	}
}

func (s *sum) result() string {
	s.trim()
	return canonicalNumber(s.over(1).FloatString(s.places))
}

func (s *sum) over(n int64) *big.Rat {
	return new(big.Rat).SetFrac(&s.units, new(big.Int).Mul(powersOfTen()[s.places], big.NewInt(n)))
}

// canonicalNumber makes text of a number that has more digits than Recon's may.
func canonicalNumber(decimal string) string {
	if number, err := recon.Number(decimal); err == nil {
		return number.Text()
	}
	return recon.Text(decimal).String()
}

type mean struct {
	sum     sum
	numbers int64
}

func (m *mean) add(number string)    { m.sum.add(number); m.numbers++ }
func (m *mean) remove(number string) { m.sum.remove(number); m.numbers-- }

func (m *mean) result() string {
	if m.numbers == 0 {
		return ""
	}
	m.sum.trim()
	return canonicalNumber(m.sum.over(m.numbers).FloatString(min(m.sum.places+meanPlaces, recon.MaxDigits)))
}
