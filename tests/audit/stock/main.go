// Checks a Writgate checkpoint or proof with the Go libraries that other transparency logs use.
//
//	stock VKEY CHECKPOINT           prints its size
//	stock VKEY PROOF                prints the record of a tlog-proof
//	stock VKEY PROOF OLD_CHECKPOINT prints both sizes of a consistency proof
package main

import (
	"encoding/base64"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	formats "github.com/transparency-dev/formats/note"
	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"
	"golang.org/x/mod/sumdb/note"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func decode(text string) []byte { return must(base64.StdEncoding.DecodeString(text)) }

func count(line, word string) uint64 {
	return must(strconv.ParseUint(strings.TrimPrefix(line, word), 10, 64))
}

// The note package knows only Ed25519, and takes other algorithms from its caller.
func verifier(key string) note.Verifier {
	if decode(strings.SplitN(key, "+", 3)[2])[0] == 2 {
		return must(formats.NewECDSAVerifier(key))
	}
	return must(note.NewVerifier(key))
}

func open(signed string) (size uint64, root []byte) {
	key := verifier(os.Args[1])
	lines := strings.Split(must(note.Open([]byte(signed), note.VerifierList(key))).Text, "\n")
	if lines[0] != key.Name() {
		log.Fatal("another origin")
	}
	return count(lines[1], ""), decode(lines[2])
}

func hashes(lines []string) (decoded [][]byte) {
	for _, line := range lines {
		decoded = append(decoded, decode(line))
	}
	return decoded
}

func main() {
	text := string(must(os.ReadFile(os.Args[2])))
	head, signed, _ := strings.Cut(text, "\n\n")
	lines := strings.Split(head, "\n")
	hasher := rfc6962.DefaultHasher
	switch {
	case lines[0] == "c2sp.org/tlog-proof@v1":
		size, root := open(signed)
		record := decode(strings.TrimPrefix(lines[1], "extra "))
		index := count(lines[2], "index ")
		check(proof.VerifyInclusion(hasher, index, size, hasher.HashLeaf(record), hashes(lines[3:]), root))
		fmt.Println(string(record))
	case strings.HasPrefix(lines[0], "old "):
		size, root := open(signed)
		oldSize, oldRoot := open(string(must(os.ReadFile(os.Args[3]))))
		check(proof.VerifyConsistency(hasher, oldSize, size, hashes(lines[1:]), oldRoot, root))
		fmt.Println(count(lines[0], "old "), size)
	default:
		size, _ := open(text)
		fmt.Println(size)
	}
}
