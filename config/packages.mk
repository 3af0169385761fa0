# What the project needs from Debian or Ubuntu, and the step that installs what is missing.
BUILD_PACKAGES := build-essential pkg-config libmicrohttpd-dev libgnutls28-dev nettle-dev libjansson-dev \
	libpng-dev libjpeg-dev libdeflate-dev zlib1g-dev libzip-dev libexpat1-dev libsqlite3-dev libsystemd-dev \
	libinih-dev libassimp-dev libopenexr-dev libstb-dev libdraco-dev libmeshoptimizer-dev libwebp-dev libseccomp-dev libnats-dev \
	libgdcm-dev libtiff-dev libbz2-dev libfast-float-dev
# For the STEP importer, which is optional and has a package of its own.
STEP_PACKAGES := libocct-data-exchange-dev libocct-ocaf-dev libocct-modeling-algorithms-dev
DEMO_PACKAGES := curl python3
TEST_PACKAGES := libcmocka-dev libembree-dev libbullet-dev libosd-dev python3-venv curl openssl
# Tests that need one of these skip without it. `make test` leaves them alone, since apt starts some as servers.
EXTRA_TEST_PACKAGES := systemd chromium chromium-driver nginx-light prometheus nats-server haproxy
BENCH_PACKAGES := wrk
LINT_PACKAGES := clang clang-format clang-tidy libclang-rt-dev

define install_packages
@missing=$$(for package in $(1); do \
	dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || printf '%s ' $$package; done); \
if [ -n "$$missing" ]; then \
	echo "Installing with apt: $$missing"; \
	as_root=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	$$as_root apt-get update -qq && \
	$$as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends $$missing >/dev/null; \
fi
endef
