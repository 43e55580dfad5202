# dwbox finds its helper programs beside itself, so they all go in one folder of their own.
PREFIX ?= /usr/local
PROGRAM_FOLDER = $(PREFIX)/libexec/dwbox

.PHONY: install uninstall
install: all install-library
	install -d "$(DESTDIR)$(PROGRAM_FOLDER)" "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 $(PROGRAMS) "$(DESTDIR)$(PROGRAM_FOLDER)"
	ln -sf ../libexec/dwbox/dwbox ../libexec/dwbox/dwcheck "$(DESTDIR)$(PREFIX)/bin"

uninstall:
	rm -rf "$(DESTDIR)$(PROGRAM_FOLDER)"
	cd "$(DESTDIR)$(PREFIX)" && rm -f bin/dwbox bin/dwcheck include/dwbox.h lib/libdwbox.a \
	    lib/libdwbox.so lib/libdwbox.so.0 lib/pkgconfig/dwbox.pc
