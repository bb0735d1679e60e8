// Package verify holds the gates that a claim must pass. Each is a
// [flywheel.Verifier].
package verify
