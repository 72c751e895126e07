package metrics

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
)

var lastSuccessLine = regexp.MustCompile(`(?m)^` + lastSuccessName + ` (\S+)$`)

// ReadFile takes over the time of the last success from a file that WriteFile wrote,
// so that one failed run does not look like a job that never ran. The file may be absent or empty.
func (m *Monitor) ReadFile(path string) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	line := lastSuccessLine.FindSubmatch(text)
	if line == nil {
		return fmt.Errorf("%s is not from unmoor and would be overwritten", path)
	}
	seconds, _ := strconv.ParseFloat(string(line[1]), 64) // a damaged time counts as none
	m.lastSuccess.Set(seconds)
	return nil
}

// WriteFile replaces a file with unmoor's own metrics, at once. Those of Go and the
// process are left out, as they would clash with those of the exporter that reads it.
func (m *Monitor) WriteFile(path string) error { return prometheus.WriteToTextfile(path, m.registry) }
