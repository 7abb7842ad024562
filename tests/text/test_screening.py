import pytest

from hitherto.text.screening import redacted, screen
from hitherto.wire.receipts import ScreeningCounts
from hitherto.wire.spaces import Screening

FAKE = "FAKE-0000-not-real"


PLACES = """**Password:** §
**Password**: `§`
- __API key:__ § (rotate it monthly)
Password: **§**
<b>Password:</b> §
| Password | § |
API key: §
> Secret key: §
**API key** - §
Passwords: §
Password: <code>§</code>
ENV API_KEY §
Access token: §
Client secret: “§”
Password (staging): §
The password for the staging database: §
My password is: §
password：§
密码：§，请保存
Passwort: §
password\u00a0: §
GITHUB_TOKEN=§
export DEPLOY_TOKEN=§ && make deploy
export STRIPE_KEY='§'
DB_PASS=§
API_KEY_PROD=§
SECRET_KEY_BASE=§
$env:NPM_TOKEN = "§"
API_TOKEN ?= §
mysql --password § -h db
deploy --token=§
curl -s -u orla:§ https://example.com
Authorization: Bearer §
curl -H "Authorization: Basic §" https://example.com
{"Authorization": "Bearer §"}
Authorization: §
mysql -u root -p§ shop
/usr/bin/mysqldump -p'§' shop
docker login -u orla -p § registry.example.com
sshpass -p "§" ssh db
redis-cli -h cache -a § ping
git clone https://§@example.com/shop.git
https://§:@example.com
https://hooks.slack.com/services/T01/B01/§
License key: §
The staging password is § and Orla has it
my API key for staging is now `§`
Send Bearer § with it
X-Api-Key: §
PRIVATE-TOKEN: §
{"token": "§", "user": "orla"}
{"botToken":"§"}
"{\\"password\\": \\"§\\"}"
{"name": "DB_PASSWORD", "value": "§"}
'password' => '§',
password: str = "§"
os.environ["API_KEY"] = "§"
os.getenv("API_KEY", "§")
connect(token=get_token(password="§"))
<password>§</password>
Server=db;Pwd=§;Database=shop
https://example.com/hook?token=§&page=2
postgres://orla:§@db:5432/shop
redis://:§@cache
smtp://orla@example.com:§@mail.example.com""".splitlines()
PLACES += ["db:\n  password: |\n    §\n  user: orla", "Password:\n§", "- name: API_TOKEN\n  value: §"]


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_and_nothing_else_is_redacted_wherever_it_stands(place):
    clean = place.replace("§", "[REDACTED]")
    assert redacted(place.replace("§", FAKE)) == clean
    assert screen(clean, Screening(), ScreeningCounts()) == clean


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("password=§ next", "ab;cd&ef,gh'ij"),
        ("password=§", "mypassword"),
        ("password=§", "super_secret"),
        ("password=§", "john.doe99"),
        ("password=§", "Tr0ub(ador)"),
        ("password=§", "$ecret123"),
        ("GITHUB_TOKEN=§", "abcdef"),
        ("Authorization: Bearer §", "abc123"),
        ("password=§", "<abc123"),
        ('{"password": "§"}', 'ab\\"cd ef'),
        ("password: '§'", "it''s two"),
        pytest.param('secret="§"', "long words " * 1000, id="long"),
        ("Passphrase: §\nNext line", "correct horse battery staple"),
        ("private_key: |\n  §\nuser: orla", "AAAA1111\n  BBBB2222"),
        ("amqp://orla:§@queue/jobs", "p@ss"),
        ("amqp://orla:§@queue/jobs", "ab/cd+ef"),
        ("Cookie: §", f"theme=dark; session={FAKE}"),
        ("Use § now", "ghp_" + "a1B2" * 9 + "_tail"),
    ],
)
def test_all_of_an_awkward_secret_is_redacted(place, secret):
    assert redacted(place.replace("§", secret)) == place.replace("§", "[REDACTED]")


HARMLESS = """api_key = os.getenv("API_KEY")
password = settings.DB_PASSWORD
password = config["db"]["password"]
const apiKey = process.env.API_KEY;
secret = await vault.read(path)
token := os.Getenv("GITHUB_TOKEN")
let api_key = std::env::var("API_KEY")?;
password = getpass("Password: ")
password = user.password
Client(api_key=api_key, password=db_password)
api_key=OPENAI_API_KEY
$password = $this->password;
password: ENV["DB_PASSWORD"]
password: !secret db_password
password = var.db_password
def login(user: str, password: str) -> None:
password: Optional[str] = None
export GITHUB_TOKEN=$(gh auth token)
GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
PASSWORD=${PASSWORD:?set it}
PASSWORD=${PASSWORD:-}
api_key=YOUR_API_KEY
API_KEY=your-key-here
API key: <paste it here>
api_key: "sk-..."
password=changeme
password: ********
GITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
Authorization: Bearer $TOKEN
Authorization: Bearer <token>
Authorization: Bearer YOUR_TOKEN
headers = {"Authorization": f"Bearer {token}"}
Authorization: handled by the gateway
Authorization: Bearer tokens are checked by the gateway
**Password:** stored in the vault
**API key:** rotated.
API key: ask Orla
API key: AWS Secrets Manager
Encryption key: AES-256
secret = b64decode(data)
password: Login | None = None
print(f"password={password!r}")
Here is the secret: butter.
密码：请联系管理员
Forgot password: https://example.com/reset
private_key: ~/.ssh/id_ed25519
| User | Password | Notes |
max_tokens=4096, MAX_TOKEN=4096, eos_token="</s>"
next_page_token=CiAKGjBpNDd2Nmp2
cache_key=user-12345678
token = lexer.next()
The first pass: 2026-03-02
PWD=/home/orla
Use --password to give one, or --token-file secrets1.txt
postgres://user:password@localhost/db
postgres://orla:${DB_PASSWORD}@db/shop
http://localhost:8080/users/orla@example.com
mysql -u root -p shop
mysql -p$MYSQL_PASSWORD -P3306
docker run --name mysql -p3306:3306 mysql
find /var/lib/mysql -print
docker login -u orla && docker run -p 8080 shop
docker login -p "$TOKEN"
https://acme-engineering2024@example.com/shop.git
License key: ask Orla
The password is base64-encoded, and the secret key is 256-bit.
The password is stored in 1Password. The token is ERC20-like.
The API key is OPENAI_API_KEY
Cookie: theme=dark""".splitlines()


@pytest.mark.parametrize("text", [*HARMLESS, "password:\n  min_length: 12", "API_KEY=\nREGION=eu-west-1"])
def test_code_placeholders_and_prose_are_no_secrets(text):
    assert redacted(text) == text


def test_a_member_of_json_is_judged_by_its_name():
    kept = {"next_token": FAKE, "api_key": "YOUR_API_KEY", "token": "word", "password": ""}
    secret = {"github_token": FAKE, "Authorization": f"Bearer {FAKE}", "db_password": "abc"}
    assert redacted(kept | secret) == kept | dict.fromkeys(secret, "[REDACTED]")
