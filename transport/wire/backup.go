package wire

import "time"

// The methods of backup and restore. All need the role admin.
const (
	// MethodBackup takes no params and gives a [Backup], which that hub holds for [MethodBackupPart].
	MethodBackup = "reach.cluster.backup"
	// MethodBackupPart takes a [BackupPart] without data, and gives it with.
	MethodBackupPart = "reach.cluster.backup_part"
	// MethodRestorePart takes the [BackupPart]s of a file in order, under a name that the client chooses.
	MethodRestorePart = "reach.cluster.restore_part"
	// MethodRestore takes a [RestoreRequest] and gives a [Restored].
	MethodRestore = "reach.cluster.restore"
)

// BackupOrigin says whose state a backup holds, and of when.
type BackupOrigin struct {
	Federation string    `json:"federation"`
	Region     string    `json:"region"`
	Node       string    `json:"node"`
	Taken      time.Time `json:"taken"`
	// Index is the last entry of the region's log that it holds.
	Index uint64 `json:"index"`
}

// Backup is a file that waits to be fetched.
type Backup struct {
	BackupOrigin
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
}

// BackupPart is a piece of a backup file.
type BackupPart struct {
	Name   string `json:"name"`
	Offset int    `json:"offset"`
	Data   []byte `json:"data,omitempty"`
}

// RestoreRequest names a file whose parts have all been sent.
type RestoreRequest struct {
	Name   string `json:"name"`
	DryRun bool   `json:"dry_run,omitzero"`
}

// Difference names what a restore takes away, brings back, and changes.
type Difference struct {
	Removed []string `json:"removed"`
	Added   []string `json:"added"`
	Changed []string `json:"changed"`
}

// Voided counts what a restore or a recovery makes worthless.
type Voided struct {
	Invites   int `json:"invites"`
	Approvals int `json:"approvals"`
}

// Restored is the account of a restore.
type Restored struct {
	Backup BackupOrigin `json:"backup"`
	DryRun bool         `json:"dry_run,omitzero"`
	Epoch  uint64       `json:"epoch"`

	Services Difference `json:"services"`
	Rules    Difference `json:"rules"`
	Secrets  Difference `json:"secrets"`
	// Grants are by identity. Removed are those left with none but the role agent.
	Grants Difference `json:"grants"`
	Voided Voided     `json:"voided"`
	// IssuedSince got their credentials after the backup, and keep them.
	IssuedSince []string `json:"issued_since"`
	// StillRevoked are valid in the backup, and were revoked or banned later.
	StillRevoked []string `json:"still_revoked"`
	// Asked and Unasked sort the other regions by whether they told which revocations they know.
	Asked   []string `json:"asked"`
	Unasked []string `json:"unasked"`
}

// Recovered is the account of a recovery.
type Recovered struct {
	Region string `json:"region"`
	Node   string `json:"node"`
	// Index is the last entry that the hub held, and LastWrite its time, if known.
	Index     uint64    `json:"index"`
	LastWrite time.Time `json:"last_write,omitzero"`
	Epoch     uint64    `json:"epoch"`
	Services  int       `json:"services"`
	Voided    Voided    `json:"voided"`
	// Dropped are the hubs that must join again.
	Dropped []string `json:"dropped"`
	// Kept is the folder that holds the log as it was.
	Kept string `json:"kept"`
}
