//go:build interop

package deploy

import "testing"

func TestInteropTheArchiveAndTheDebDoTheMainJob(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.publish()
	s.run(`git -C leat tag v1.2.3
		git -C leat remote add origin https://example.com/leatstream/leat
		make -C leat dist
		mv leat/dist/*.{tar.gz,deb} leat/dist/*checksums.txt .
		rm -rf leat
		sha256sum --check ./*checksums.txt
		mkdir archive
		tar -C archive --strip-components 1 -xf ./*.tar.gz
		dpkg-deb --extract ./*.deb root`)

	s.want("archive/leat version", "leat v1.2.3 ")
	s.want("head -qn1 archive/completions/*", "bash completion", "fish completion", "#compdef leat")
	s.doesTheMainJob("archive")

	s.want("dpkg-deb --info ./*.deb control conffiles", "Version: 1.2.3", "/etc/leat/server.yaml")
	s.want("cd root/usr/share; head -qn1 bash-completion/completions/leat {zsh,fish}/*/*", "bash completion", "fish completion", "#compdef leat")
	s.doesTheMainJob("root/usr/bin")

	// The unit's command, on the package's settings, but for the machine's own folder and ports.
	s.want(`sed "s#=/usr/bin#=$PWD/root/usr/bin#; s# /etc# $PWD/root/etc#" root/usr/lib/systemd/system/leat.service > leat.service
		test -z "$(systemd-analyze verify --man=no ./leat.service 2>&1 | grep leat | tee /dev/stderr)"
		coproc node { LEAT_DATA_DIR=data LEAT_LISTEN=127.0.0.1:0 LEAT_HTTP=127.0.0.1:0 exec $(sed -n 's/^ExecStart=//p' leat.service); }
		pid=$node_PID
		head -n1 <&"${node[0]}"
		kill "$pid"
		wait "$pid"`, `"addr":"127.0.0.1:`)
}
