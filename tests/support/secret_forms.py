"""Invented secrets, in the forms in which tools print them and people paste them.

They are drawn when the module loads, so that no scanner takes this file for a leak.
"""

import random
import string
from typing import NamedTuple

draw = random.Random(22)
BASE62 = string.ascii_letters + string.digits
UPPER = string.ascii_uppercase + "234567"
HEX = "0123456789abcdef"


def drawn(length, alphabet=BASE62):
    return "".join(draw.choices(alphabet, k=length))


def password(signs=""):
    """As a generator makes them: both cases, a digit, and these signs in the middle."""
    letters = drawn(3, "QXZJKV") + drawn(3, "qxzjkv")
    return f"{letters}{draw.randrange(10)}{signs}{drawn(6)}"


class Form(NamedTuple):
    template: str
    secret: str
    opening: str = ""  # that tells its kind, and is no secret itself

    @property
    def text(self):
        return self.template.replace("§", self.opening + self.secret)

    def shows_in(self, text, fragment=4):
        """So many of its characters in a row are a leak."""
        starts = range(max(1, len(self.secret) - fragment + 1))
        return any(self.secret[start : start + fragment] in text for start in starts)


def pem(kind, line_end="\n"):
    template = f"-----BEGIN {kind}-----{line_end}§{line_end}-----END {kind}-----"
    return Form(template, line_end.join(drawn(64) for _ in range(3)))


FORMS = [
    # The environment
    Form("DB_PASS=§", password()),
    Form("SECRET_KEY_BASE=§", drawn(128, HEX)),
    Form("MYSQL_ROOT_PASSWORD=§", "zq7vx"),
    Form("POSTGRES_PASSWORD=§", password("(")),
    Form("export SMTP_PASSWORD='§'", password(" & ")),
    Form('export STRIPE_WEBHOOK_SECRET="§"', drawn(32), "whsec_"),
    Form("PGPASSWORD=§ psql -h db.internal -U shop", password("!")),
    Form("AWS_SECRET_ACCESS_KEY=§", f"{drawn(13)}/{drawn(7)}+{drawn(18)}"),
    Form("DJANGO_SECRET_KEY=§", f"{drawn(9)}#)^{drawn(20)}=*{drawn(9)}"),
    Form("APP_KEY=base64:§", f"{drawn(43)}="),
    Form("REDIS_PWD=§", drawn(11, "qxzjkvw")),
    Form("      - RABBITMQ_DEFAULT_PASS=§", password()),
    Form("ENV NPM_TOKEN §", f"{drawn(8, HEX)}-{drawn(4, HEX)}-{drawn(12, HEX)}"),
    # Files of settings
    Form("aws_secret_access_key     = §", drawn(40)),
    Form("  password: §", password("#")),
    Form('{"user": "shop", "password": "§"}', password('\\"')),
    Form('{\\"client_secret\\":\\"§\\"}', drawn(32)),
    Form('"apiKey": "§",', drawn(32, HEX)),
    Form("spring.datasource.password=§", password("$")),
    Form("    client-key-data: §", f"{drawn(200)}==", "LS0tLS1CRUdJTi"),
    Form('"auths": {"registry.example": {"auth": "§"}}', f"{drawn(38)}=="),
    Form("//registry.example/:_authToken=§", drawn(36)),
    Form("machine git.example login shop password §", password()),
    Form("<password>§</password>", password("*")),
    Form("define('DB_PASSWORD', '§');", password(")")),
    Form("'password' => '§',", password("%")),
    Form("- name: DB_PASSWORD\n  value: §", password()),
    Form("PrivateKey = §", f"{drawn(43)}="),
    Form('const apiToken = "§";', drawn(24)),
    Form('    psk="§"', password()),
    Form('requests.get(url, auth=("shop", "§"))', password()),
    Form("| password | § |", password()),
    Form("Unseal Key 1: §", drawn(44)),
    Form('client.setPassword("§")', password()),
    Form("Root Token: §", drawn(24), "s."),
    Form("A temporary password is generated for root@localhost: §", password("%")),
    Form("requirepass §", password()),
    # Commands
    Form("mongosh --username shop --password § shop", password()),
    Form("vault login --token=§", drawn(24)),
    Form("curl -u shop:§ https://api.example/v1", password("@")),
    Form("mysql -u root -p§ shop", password()),
    Form("docker login -u shop -p § registry.example", password()),
    Form("sshpass -p '§' ssh deploy@host", password("?")),
    Form("redis-cli -h cache -a § ping", password()),
    Form("CREATE USER shop WITH PASSWORD '§';", password("-")),
    Form("kubectl create secret generic db --from-literal=password=§", password()),
    Form("openssl pkcs12 -in shop.p12 -passin pass:§", password()),
    Form("echo '§' | docker login -u shop --password-stdin", password()),
    Form("htpasswd -b .htpasswd ann §", password()),
    # HTTP and addresses
    Form("Authorization: Token §", drawn(40, HEX)),
    Form("curl -H 'Authorization: Bearer §' https://api.example", drawn(30)),
    Form("> Authorization: Basic §", f"{drawn(22)}=="),
    Form("X-Api-Key: §", drawn(28)),
    Form("Cookie: theme=dark; sessionid=§", drawn(32, "qxzjkv0123456789")),
    Form("< Set-Cookie: _shop_session=§; Path=/; HttpOnly", f"{drawn(30)}%3D--{drawn(20, HEX)}"),
    Form("postgres://shop:§@db.internal:5432/shop", password("@")),
    Form("GET /v1/orders?access_token=§&page=2", drawn(32)),
    Form("Server=db;User Id=sa;Password=§;Encrypt=true", password("!")),
    Form("AccountName=shop;AccountKey=§;EndpointSuffix=core.example", f"{drawn(86)}=="),
    Form(
        "https://hooks.slack.com/services/§", f"T{drawn(8, UPPER)}/B{drawn(8, UPPER)}/{drawn(24)}"
    ),
    Form("Password for 'https://ada@git.example': §", password()),
    Form("GITHUB_PAT=§", drawn(40)),
    Form("echo '§' | sudo -S true", password()),
    Form("curl --cookie 'session=§' https://shop.example", drawn(32)),
    Form("smbclient -U ada%§ //files/shop", password()),
    Form("bindpw §", password()),
    # Keys that tell what they are
    Form("remote: bad credentials for §", drawn(36), "ghp_"),
    Form("Incorrect key provided: §.", f"{drawn(40)}-{drawn(50)}_AA", "sk-ant-api03-"),
    Form("Access key § is active", drawn(16, UPPER), "AKIA"),
    Form("posting as §", f"{drawn(12, string.digits)}-{drawn(24)}", "xoxb-"),
    Form("charging with §", drawn(24), "sk_live_"),
    Form("mailing with §", f"{drawn(22)}.{drawn(43)}", "SG."),
    Form("uploading with §", drawn(90), "pypi-AgEIcHlwaS5vcmc"),
    Form("signed in: §", f"{drawn(30)}.eyJ{drawn(60)}.{drawn(43)}", "eyJ"),
    pem("OPENSSH PRIVATE KEY"),
    pem("PRIVATE KEY", "\\n"),
]
