#!/bin/sh
. ./lib.sh
. ./calc.sh
same() { assert_equal "$(add "$1" "$2")" "$3"; }
same 2 0 2
same 2 3 5
