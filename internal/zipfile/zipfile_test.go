package zipfile

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash/crc32"
	"io"
	"strings"
	"testing"
)

// localHeader is what a streaming reader has to go by.
type localHeader struct {
	Signature                          uint32
	Version, Flags, Method, Time, Date uint16
	CRC, Packed, Size                  uint32
	NameLength, ExtraLength            uint16
}

func TestEntriesCanBeReadFromTheFront(t *testing.T) {
	entries := []Entry{{Name: "schema.json", Content: []byte(strings.Repeat("text ", 100))}, {Name: "handler.zip", Content: []byte("PK"), Stored: true}, {Name: "empty"}}
	packed, err := Write(entries...)
	if _, openErr := Open(packed); err != nil || openErr != nil {
		t.Fatal(err, openErr)
	}
	stream := bytes.NewBuffer(packed)
	for _, want := range entries {
		var header localHeader
		if err := binary.Read(stream, binary.LittleEndian, &header); err != nil {
			t.Fatal(err)
		}
		name := string(stream.Next(int(header.NameLength)))
		stream.Next(int(header.ExtraLength))
		content := stream.Next(int(header.Packed))
		if header.Method == zip.Deflate {
			content, _ = io.ReadAll(flate.NewReader(bytes.NewReader(content)))
		}
		if name != want.Name || !bytes.Equal(content, want.Content) || header.Flags != 0 || header.CRC != crc32.ChecksumIEEE(content) || int(header.Size) != len(content) {
			t.Errorf("got %+v for %s", header, want.Name)
		}
	}
}

func TestOpenRefusesAStoredEntryWithoutSizes(t *testing.T) {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	_, _ = writer.CreateHeader(&zip.FileHeader{Name: "bootstrap"})
	_ = writer.Close()
	if _, err := Open(packed.Bytes()); err == nil {
		t.Error("it was opened")
	}
}
