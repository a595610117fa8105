# shellcheck shell=bash
# A plain guest with busybox and this machine's perf, for the checks that source this file.

perf_guest_fill() { # ROOT: all but its /init
	mkdir -p "$1"/{bin,dev,etc,proc,sys,tmp}
	cp "$(command -v busybox)" /usr/bin/perf "$1/bin"
	ldd /usr/bin/perf | grep -o '/[^ ]*' | xargs cp --parents -t "$1"
}

perf_guest_pack() { # ROOT INITRAMFS
	chmod +x "$1/init"
	(cd "$1" && find . | cpio --quiet -o -H newc) >"$2"
}

# With a thread for each vCPU, QEMU may run an int3 that the kernel has already patched out.
perf_guest_boot() { # KERNEL INITRAMFS LOG BOOT_ARGUMENTS QEMU_OPTION...
	timeout 120 qemu-system-x86_64 -nodefaults -display none -no-reboot -machine microvm,acpi=on -m 512 \
		-accel tcg,thread=single -cpu qemu64,+arat -serial "file:$3" -kernel "$1" -initrd "$2" \
		-append "console=ttyS0 reboot=t panic=-1 tsc=reliable $4" "${@:5}"
	sed -i 's/\r$//' "$3"
}

# The boot argument of a free-running guest, whose TSC is this machine's.
perf_guest_tsc() {
	awk '/^cpu MHz/ { printf "tsc_early_khz=%d", $4 * 1000; exit }' /proc/cpuinfo
}
