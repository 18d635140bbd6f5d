"""A throwaway certificate authority."""
import ssl
import subprocess
import tempfile
from pathlib import Path


class Certificates:
    """Makes `ca`, a server's `cert` and `key` for `names`, and `client_cert` and `client_key`."""

    def __init__(self, parent: Path, names: str = "DNS:localhost,IP:127.0.0.1") -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="tls-", dir=parent))
        self.ca, ca_key = self._make("ca", "-addext", "keyUsage=critical,keyCertSign")
        signed = ("-CA", str(self.ca), "-CAkey", str(ca_key),
                  "-addext", "basicConstraints=critical,CA:FALSE")
        self.cert, self.key = self._make("server", *signed, "-addext", f"subjectAltName={names}")
        self.client_cert, self.client_key = self._make("client", *signed)
        self.client_context = ssl.create_default_context(cafile=self.ca)
        self.client_context.check_hostname = False  # some tests give the server a wrong name
        self.client_context.load_cert_chain(self.client_cert, self.client_key)

    def _make(self, name: str, *options: str) -> tuple[Path, Path]:
        cert, key = self.directory / f"{name}.crt", self.directory / f"{name}.key"
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-days", "2", "-subj", f"/CN=bizid test {name}",
             "-keyout", str(key), "-out", str(cert), *options], check=True, capture_output=True)
        return cert, key
