package site

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"unmoor.dev/unmoor/reports"
)

const (
	chartMonths = 12
	chartHeight = 36
	chartPitch  = 10
)

// month is what the removals of one month freed. One that is still open counts in the month in which it began.
type month struct {
	Start    time.Time     `json:"month"`
	Removals int           `json:"removals"` // the closed ones
	Freed    reports.Freed `json:"freed"`
}

// monthsOf returns the months in which a removal closed or freed anything, newest first.
func monthsOf(removals []Summary) []month {
	byStart := map[time.Time]month{}
	for i := range removals {
		s := &removals[i]
		if !s.State.Closed() && s.Freed.Resources == 0 {
			continue
		}
		at := lastChange(&s.Removal)
		start := time.Date(at.Year(), at.Month(), 1, 0, 0, 0, 0, time.UTC)
		m := byStart[start]
		m.Start, m.Freed = start, m.Freed.Plus(s.Freed)
		if s.State.Closed() {
			m.Removals++
		}
		byStart[start] = m
	}
	months := slices.AppendSeq([]month{}, maps.Values(byStart))
	slices.SortFunc(months, func(a, b month) int { return b.Start.Compare(a.Start) })
	return months
}

// gauge is one quota: how much of it was freed in all, and in each of the last months.
type gauge struct {
	Name, Total string
	Columns     []column
}

type column struct {
	X, Y, Height int
	Title        string
}

func gaugesOf(total reports.Freed, months []month) []gauge {
	quotas := []struct {
		one, many string
		of        func(reports.Freed) int
		spell     func(int) string
	}{
		{"core", "cores", func(f reports.Freed) int { return f.Cores }, strconv.Itoa},
		{"of memory", "of memory", func(f reports.Freed) int { return f.MemoryMB }, reports.Memory},
		{"of storage", "of storage", func(f reports.Freed) int { return f.StorageGB }, reports.Storage},
		{"address", "addresses", func(f reports.Freed) int { return f.Addresses }, strconv.Itoa},
		{"load balancer", "load balancers", func(f reports.Freed) int { return f.LoadBalancers }, strconv.Itoa},
	}
	year := lastYear(months)
	gauges := make([]gauge, len(quotas))
	for i, quota := range quotas {
		gauges[i] = gauge{Name: quota.many, Total: quota.spell(quota.of(total))}
		if quota.of(total) == 1 {
			gauges[i].Name = quota.one
		}
		most := 1
		for _, m := range year {
			most = max(most, quota.of(m.Freed))
		}
		for n, m := range year {
			height := max(1, chartHeight*quota.of(m.Freed)/most)
			gauges[i].Columns = append(gauges[i].Columns, column{n * chartPitch, chartHeight - height, height, m.Start.Format("January 2006: ") + quota.spell(quota.of(m.Freed))})
		}
	}
	return gauges
}

// lastYear returns twelve months without gaps, oldest first, up to the newest with history.
func lastYear(months []month) []month {
	if len(months) == 0 {
		return nil
	}
	year := make([]month, chartMonths)
	for i := range year {
		start := months[0].Start.AddDate(0, i+1-chartMonths, 0)
		year[i].Start = start
		if at := slices.IndexFunc(months, func(m month) bool { return m.Start.Equal(start) }); at >= 0 {
			year[i] = months[at]
		}
	}
	return year
}
