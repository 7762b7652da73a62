# md5(), sha1() and sha256().
LIBS += -lmd
