assert_equal() { [ "$1" = "$2" ] || { echo "FAIL: got $1, want $2"; exit 1; }; }
