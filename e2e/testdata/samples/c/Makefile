SOURCES = calc.c

test:
	mkdir -p target
	cc -o target/run test_calc.c $(SOURCES)
	target/run
