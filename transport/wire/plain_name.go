package wire

import (
	"bytes"
	"slices"
)

// span is a part of the data.
type span struct{ start, end int32 }

func (s span) of(data []byte) []byte { return data[s.start:s.end] }

func (s span) size() int { return int(s.end - s.start) }

func (s span) recursAt(data []byte, at int) bool {
	return at+s.size() <= len(data) && string(data[at:at+s.size()]) == string(s.of(data))
}

// memberName is where the name of an object's member lies.
type memberName struct {
	text span
	// lead is all between the value before and the member's own: comma, name, colon and white space.
	lead span
	// marks has a bit for this name and for each before it. Names with different bits need no comparing.
	marks uint64
}

// name reads the lead of an object's member with this index, or the object's closing bracket.
func (r *plainReader) name(from, depth, index int) (next int, ok bool) {
	data := r.data
	c, at := nextByte(data, from)
	if c == '}' {
		return at + 1, false
	}
	if index > 0 {
		if c != ',' || index == plainMembers {
			return givenUp, false
		}
		c, at = nextByte(data, at+1)
	}
	if c != '"' {
		return givenUp, false
	}
	end, escaped := passText(data, at)
	if c, next = nextByte(data, end); escaped || c != ':' {
		return givenUp, false
	}
	_, next = nextByte(data, next+1)
	name := memberName{
		text: span{int32(at + 1), int32(end - 1)}, lead: span{int32(from), int32(next)},
		marks: 1 << ((uint(end-at)*7 + uint(data[at+1]) + uint(data[end-2])*3) % 64),
	}
	earlier := r.namesAt(depth)[:index]
	if index > 0 {
		marks := earlier[index-1].marks
		if marks&name.marks != 0 && r.isAmong(earlier, name.text.of(data)) {
			return givenUp, false
		}
		name.marks |= marks
	}
	r.names[depth] = append(earlier, name)
	return next, true
}

// namesAt opens the depths down to this one, in the room that earlier data left.
func (r *plainReader) namesAt(depth int) []memberName {
	for next := len(r.names); next <= depth; next++ {
		r.names = slices.Grow(r.names, 1)[:next+1]
		r.names[next] = r.names[next][:0]
	}
	return r.names[depth]
}

// outline returns the members of the object that [plainReader.value] has just passed.
func (r *plainReader) outline(object []byte) []Member {
	names, start := r.names[len(r.open)], int32(r.at-len(object))
	within := func(from, to int32) []byte { return object[from-start : to-start : to-start] }
	members, end := make([]Member, len(names)), int32(r.at-len("}"))
	for i, name := range slices.Backward(names) {
		members[i], end = Member{within(name.text.start, name.text.end), bytes.TrimSpace(within(name.lead.end, end))}, name.lead.start
	}
	return members
}

func (r *plainReader) isAmong(names []memberName, text []byte) bool {
	return slices.ContainsFunc(names, func(name memberName) bool { return string(name.text.of(r.data)) == string(text) })
}
