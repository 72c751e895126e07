package site

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

// The picture's measures, in pixels.
const (
	boxWidth, boxHeight = 136, 46
	boxGap, rowGap      = 14, 34
	laneWidth           = 4 // of a place where an arrow passes between boxes
	graphMargin         = 2
	loosePerRow         = 6
)

// graph is the order of a removal, drawn from the top down.
type graph struct {
	Width, Height int
	Boxes         []box
	Arrows        []line
}

type box struct {
	X, Y           int
	Kind, Standing string
	Count          int
	Names          string
}

type line struct {
	Path    string
	Cascade bool
}

// slot is a place in a row: a group's box or, with no group, a passing arrow.
type slot struct {
	group        *group
	above, below []*slot
	row          int
	x            int // of its centre
}

func (s *slot) width() int {
	if s.group == nil {
		return laneWidth
	}
	return boxWidth
}

func (s *slot) top() int { return graphMargin + s.row*(boxHeight+rowGap) }

// route is an arrow, through a slot in each row that it touches.
type route struct {
	slots   []*slot
	cascade bool
}

func newGraph(entries []record.Entry) *graph {
	rows, routes := arrangeRows(groupEntries(entries))
	if len(routes) == 0 {
		return nil
	}
	untangle(rows)
	g := &graph{Height: len(rows)*(boxHeight+rowGap) - rowGap + 2*graphMargin}
	left, right := 0, 0
	for _, s := range slices.Concat(rows...) {
		left, right = min(left, s.x-s.width()/2), max(right, s.x+s.width()/2)
	}
	g.Width = right - left + 2*graphMargin
	for _, s := range slices.Concat(rows...) {
		s.x += graphMargin - left
		if s.group != nil {
			const mostNames = 12
			names := s.group.names
			if len(names) > mostNames {
				names = append(names[:mostNames:mostNames], fmt.Sprintf("and %d more", len(names)-mostNames))
			}
			g.Boxes = append(g.Boxes, box{s.x - boxWidth/2, s.top(), reports.Clip(s.group.kind, 24), s.group.standing, len(s.group.names), strings.Join(names, "\n")})
		}
	}
	for _, r := range routes {
		g.Arrows = append(g.Arrows, line{r.path(), r.cascade})
	}
	return g
}

// arrangeRows puts each group one row below the last that it waits for. Those
// with no arrow at all come at the top while there is room, and then at the bottom.
func arrangeRows(groups []*group) (rows [][]*slot, routes []route) {
	add := func(s *slot) *slot {
		for len(rows) <= s.row {
			rows = append(rows, nil)
		}
		rows[s.row] = append(rows[s.row], s)
		return s
	}
	slots := map[*group]*slot{}
	var place func(g *group) *slot
	place = func(g *group) *slot {
		if slots[g] == nil {
			row := 0
			for _, a := range g.after {
				row = max(row, place(a.from).row+1)
			}
			slots[g] = add(&slot{group: g, row: row})
		}
		return slots[g]
	}
	for _, g := range groups {
		for _, a := range g.after {
			from, to := place(a.from), place(g)
			r := route{[]*slot{from}, a.cascade}
			for last := from; last != to; last = r.slots[len(r.slots)-1] {
				next := to
				if last.row+1 < to.row {
					next = add(&slot{row: last.row + 1})
				}
				last.below, next.above = append(last.below, next), append(next.above, last)
				r.slots = append(r.slots, next)
			}
			routes = append(routes, r)
		}
	}
	first, loose := len(rows), 0
	for _, g := range groups {
		switch {
		case slots[g] != nil:
		case first > 0 && len(rows[0]) < loosePerRow:
			add(&slot{group: g})
		default:
			add(&slot{group: g, row: first + loose/loosePerRow})
			loose++
		}
	}
	return rows, routes
}

// untangle sweeps up and down, moving each slot towards the middle of its neighbours.
func untangle(rows [][]*slot) {
	for _, row := range rows {
		settle(row, func(*slot) []*slot { return nil })
	}
	const sweeps = 4
	for range sweeps {
		for _, row := range slices.Backward(rows) {
			settle(row, func(s *slot) []*slot { return s.below })
		}
		for _, row := range rows {
			settle(row, func(s *slot) []*slot { return s.above })
		}
	}
	// A sweep may push a row aside; centring keeps the picture as narrow as its widest row.
	half := 0
	for _, row := range rows {
		half = max(half, rowWidth(row)/2)
	}
	for _, row := range rows {
		edge := -half
		room := rowWidth(row)
		for _, s := range row {
			start := min(max(s.x-s.width()/2, edge), half-room)
			s.x, edge, room = start+s.width()/2, start+s.width()+boxGap, room-s.width()-boxGap
		}
	}
}

func rowWidth(row []*slot) int {
	width := -boxGap
	for _, s := range row {
		width += s.width() + boxGap
	}
	return width
}

// settle orders a row by where its slots want to be, and packs it around there.
func settle(row []*slot, neighbours func(*slot) []*slot) {
	wanted := 0
	for _, s := range row {
		if others := neighbours(s); len(others) > 0 {
			sum := 0
			for _, other := range others {
				sum += other.x
			}
			s.x = sum / len(others)
		}
		wanted += s.x
	}
	slices.SortStableFunc(row, func(a, b *slot) int { return cmp.Compare(a.x, b.x) })
	got := 0
	for i, s := range row {
		if i > 0 {
			s.x = max(s.x, row[i-1].x+row[i-1].width()/2+boxGap+s.width()/2)
		}
		got += s.x
	}
	for _, s := range row {
		s.x -= (got - wanted) / len(row)
	}
}

func (r route) path() string {
	const arrowhead = 6
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %d", r.slots[0].x, r.slots[0].top()+boxHeight)
	for i, to := range r.slots[1:] {
		bend, end, onward := to.top()-rowGap/2, to.top(), to.top()+boxHeight
		if to.group != nil {
			end, onward = end-arrowhead, end-arrowhead+1
		}
		fmt.Fprintf(&path, "C%d %d %d %d %d %dV%d", r.slots[i].x, bend+4, to.x, bend-8, to.x, end, onward)
	}
	return path.String()
}
