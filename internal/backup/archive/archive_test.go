package archive

import (
	"bytes"
	"maps"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

const testKey = "a region's key"

func sample(t testing.TB) ([]byte, map[string][]byte) {
	sections := map[string][]byte{"registry": []byte("{\"format\":1}\n"), "empty": {}, "rules": bytes.Repeat([]byte{1, '\n'}, 99)}
	file, err := Pack(wire.BackupOrigin{Federation: "f", Region: "us", Node: "us-1", Taken: time.Unix(1, 0), Index: 7}, sections, []byte(testKey))
	if err != nil {
		t.Fatal(err)
	}
	return file, sections
}

func TestOnlyTheFileAsWrittenUnpacks(t *testing.T) {
	file, sections := sample(t)
	manifest, got, err := Unpack(file, []byte(testKey))
	if err != nil || manifest.Index != 7 || !maps.EqualFunc(got, sections, bytes.Equal) {
		t.Fatal(manifest, got, err)
	}
	for i := range file {
		changed := bytes.Clone(file)
		changed[i] ^= 0x10
		for _, bad := range [][]byte{changed, file[:i]} {
			if _, err := Check(bad); err == nil {
				t.Fatalf("damage at byte %d is not found", i)
			}
		}
	}
	forged := seal(bytes.Replace(file[:len(file)-64], []byte(`"us"`), []byte(`"eu"`), 1), []byte("another key"))
	if _, _, err := Unpack(forged, []byte(testKey)); err == nil {
		t.Fatal("a file with a right sum and a wrong signature unpacks")
	}
}

// FuzzUnpack also signs its input, so that it gets past the sum and the signature.
func FuzzUnpack(f *testing.F) {
	file, _ := sample(f)
	f.Add(file)
	f.Add(file[:len(file)-64])
	f.Add([]byte("reach-backup 1\n{\"sections\":[{\"name\":\"a\",\"bytes\":-1}]}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		key := []byte(testKey)
		for _, file := range [][]byte{data, seal(bytes.Clone(data), key)} {
			manifest, sections, err := Unpack(file, key)
			if err != nil {
				continue
			}
			packed, err := Pack(manifest.BackupOrigin, sections, key)
			if err != nil || len(packed) > HeadBytes {
				continue
			}
			if _, again, err := Unpack(packed, key); err != nil || !maps.EqualFunc(again, sections, bytes.Equal) {
				t.Fatalf("what was read does not survive packing: %v", err)
			}
		}
	})
}
