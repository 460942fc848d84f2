#include "recorder/redact/redact.h"

#include <criterion/criterion.h>

/* Commands are written with "¦" between arguments, and with «» around what must go. */
static char *unmark(const char *marked, const char *replacement)
{
    g_autoptr(GRegex) secret = g_regex_new("«(.*?)»", G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    return g_regex_replace(secret, marked, -1, 0, replacement, 0, NULL);
}

static void expect_with(struct redactor *redactor, const char *marked)
{
    g_autofree char *given = unmark(marked, "\\1");
    g_autofree char *wanted = unmark(marked, REDACT_PLACEHOLDER);
    g_auto(GStrv) argv = g_strsplit(given, "¦", -1);
    g_auto(GStrv) changed = redactor_apply(redactor, (const char *const *)argv, TEXT_ARGUMENTS);
    g_autofree char *got = g_strjoinv("¦", changed ? changed : argv);
    cr_expect_str_eq(got, wanted);
    cr_expect_eq(changed != NULL, strcmp(given, wanted) != 0, "%s", marked);
}

static void expect_each(const char *const *commands)
{
    for (; *commands; commands++) {
        g_autoptr(redactor) fresh = redactor_new(NULL, NULL, NULL);
        expect_with(fresh, *commands);
    }
}

#define EXPECT(...) expect_each((const char *const[]){__VA_ARGS__, NULL})

Test(redact, options)
{
    EXPECT("tool¦--token=«abc»", "tool¦--token¦«abc»¦file", "tool¦-password¦«1234»",
           "tool¦--password=«two words»¦next", "tool¦--api-key¦«k»", "tool¦--clientSecret=«s»",
           "tool¦--auth¦«me:and-mine»", "tool¦--token¦«-dashed-value»", "tool¦--token¦--verbose",
           "tool¦--token", "tool¦--token=", "tool¦--token¦¦x", "keytool¦-storepass¦«changeme»",
           "./configure¦--with-api-key=«0123456789»", "tool¦--password=«\xff\xfe»",
           "openssl¦rsa¦-passin¦pass:«abc»", "tool¦--password=«$ecret»",
           "tool¦--password=«/no/such/file»", "tool¦--oauth2-bearer¦«abc»",
           "tool¦-ftp-password=«abc»");
}

Test(redact, assignments)
{
    EXPECT("make¦GITHUB_TOKEN=«abc»¦all", "env¦PGPASSWORD=«abc»¦psql", "cc¦-DAPI_KEY=\"«abc»\"",
           "cmake¦-DDB_PASSWORD:STRING=«abc»", "mvn¦-Dsonar.token=«abc»", "gradle¦-Ppassword=«abc»",
           "go¦build¦-ldflags¦-X main.apiKey=«abc» -s", "env¦TOKEN_STAGING=«0123456789»",
           "docker¦--build-arg=NPM_TOKEN=«abc»", "npm¦--//host/:_authToken=«abc»",
           "tool¦Server=db;Password=«abc»;Port=1", "env¦STRIPE_KEY=«0123456789»",
           "env¦MYSQL_PWD=«0123456789»", "curl¦-d¦user=me&password=«abc»&x=1");
}

Test(redact, options_of_one_program)
{
    EXPECT("curl¦-u¦me:«abc»¦http://host", "/usr/bin/curl¦-sSu¦me:«a:b»", "curl¦-ume:«abc»",
           "sudo¦curl¦--user¦me:«abc»¦--proxy-user=you:«def»", "curl¦-u¦«key»:", "curl¦-u¦me",
           "docker¦run¦-u¦1000:1000¦-p¦80:80", "docker¦login¦-u¦me¦-p¦«abc»¦host",
           "sshpass¦-p¦«abc»¦ssh¦-p¦22", "mysql¦-uroot¦-p«abc»", "mysql¦-p¦database",
           "cc¦-o¦bin/mysql¦-pthread", "sh¦-c¦cd login && mkdir -p out");
}

Test(redact, scripts)
{
    EXPECT("sh¦-c¦TOKEN=«abc» make all", "sh¦-ec¦a; tool --token «abc»; b",
           "sh¦-c¦tool --token=«abc»|wc", "sh¦-c¦tool --password '«two words»' x",
           "sh¦-c¦tool --password=\"«two words»\" x", "sh¦-c¦tool '--password=«two words»' x",
           "sh¦-c¦tool --password=«two\\ words» x", "sh¦-c¦tool --password='«it'\\''s so»' x",
           "sh¦-c¦cc -DTOKEN=\\\"«abc»\\\" x.c", "sh¦-c¦cc -DTOKEN='\"«abc»\"' x.c",
           "sh¦-c¦curl -u me:«abc» http://host", "sh¦-c¦curl -u 'me:«a b»' http://host",
           "sh¦-c¦tool --token \\\n «abc» x", "sh¦-c¦ssh host 'deploy --token «abc»' && x",
           "sh¦-c¦export SECRET=«abc»\nmake", "sh¦-c¦TOKEN=$(curl -u me:«abc» host) make",
           "sh¦-c¦tool --token \"$TOKEN\" --password=${PW} SECRET=$S", "sh¦-c¦TOKEN= make all",
           "sh¦-c¦TOKEN='' make all", "sh¦-c¦tool --token='«never closed»");
}

Test(redact, urls)
{
    EXPECT("git¦clone¦https://me:«abc»@host/a.git", "git¦https://«abc»@host/a@b",
           "git¦https://«abc»:x-oauth-basic@host", "tool¦--db=postgres://me:«p@ss»@host:1/db",
           "tool¦redis://:«abc»@host", "tool¦s3://me:«a/b#c»@host/x",
           "curl¦https://host/x?a=1&access_token=«abc»&b=2", "curl¦http://host/?sig=«a%2F»#top",
           "sh¦-c¦curl 'https://host/?token=«abc»' -o x", "git¦ssh://git@host/a.git",
           "npm¦http://host:8080/@scope/name", "npm¦http://[::1]:80/@scope", "git¦git@host:a.git",
           "tool¦docker://image:tag@sha256:0123", "sh¦-c¦git clone https://me:$TOKEN@host");
}

Test(redact, headers_and_json)
{
    EXPECT("curl¦-H¦Authorization: Bearer «abc»¦url", "curl¦-H¦authorization:«abc»",
           "curl¦-HAuthorization: token «abc»", "wget¦--header=X-Api-Key: «abc»",
           "curl¦-H¦PRIVATE-TOKEN:«abc»", "curl¦-H¦Cookie: «id=0123456789; a=b»",
           "git¦-c¦http.extraheader=AUTHORIZATION: basic «YTpi»¦fetch",
           "sh¦-c¦curl -H 'Authorization: Basic «YTpi»' url",
           "sh¦-c¦curl -H \"Authorization: Bearer $TOKEN\" url",
           "curl¦-d¦{\"user\":\"me\",\"password\": \"«a b»\",\"x\":1}",
           "sh¦-c¦curl -d \"{\\\"token\\\":\\\"«abc»\\\"}\" url",
           "curl¦-H¦Content-Type: application/json");
}

Test(redact, headers_without_a_blank)
{
    EXPECT("curl¦--header=PRIVATE-TOKEN:«abc»¦url", "curl¦-HPRIVATE-TOKEN:«abc»",
           "curl¦--proxy-header¦X-Api-Key:«abc»", "git¦-c¦http.extraHeader=JOB-TOKEN:«abc»",
           "sh¦-c¦curl -H PRIVATE-TOKEN:«abc» url", "sh¦-c¦curl -H 'PRIVATE-TOKEN:«a b»' url",
           "sh¦-c¦curl --header=PRIVATE-TOKEN:«abc» url",
           "sh¦-c¦curl --header=\"PRIVATE-TOKEN:«abc»\" url", "curl¦--header=Accept:text/plain",
           "sh¦-c¦curl -H JOB-TOKEN:$TOKEN url", "docker¦--tag=my-token:latest");
}

Test(redact, options_with_a_colon)
{
    EXPECT("tool¦--password:«abc»¦x", "tool¦/password:«a b»¦x", "tool¦-token:«a=b:c»",
           "tool¦/ApiKey:«abc»", "sh¦-c¦tool /password:«abc» --token:'«a b»' x",
           "msbuild¦/p:Password=«abc»", "tool¦--password:", "tool¦--password:$PW",
           "tool¦/out:token.exe¦--password-file:pw¦/src/token:12:3¦-l:libtoken.a",
           "docker¦-v¦/secret:/run/secret", "cmake¦-DUSE_TOKEN:BOOL=ON¦-DTOKEN:BOOL=ON",
           "keytool¦-storepass:env¦NAME");
}

Test(redact, operands)
{
    EXPECT("npm¦config¦set¦//r/:_authToken¦«abc»", "npm¦set¦//r/:_password¦«abc»",
           "node¦/bin/yarn¦config¦set¦-H¦npmAuthToken¦«abc»¦--json",
           "aws¦configure¦set¦aws_secret_access_key¦«a/b»¦--profile¦ci",
           "git¦-C¦x¦config¦--global¦github.token¦«abc»",
           "poetry¦config¦pypi-token.pypi¦«01234567»",
           "sh¦-c¦npm config set '//r/:_authToken' '«a b»' && ls token x",
           "npm¦config¦set¦//r/:_authToken=«abc»¦fund=false", "cargo¦login¦«abc»",
           "/bin/cargo¦+nightly¦login¦--registry¦mine¦--¦«abc»", "sh¦-c¦cargo login -q «abc»; ls x",
           "sh¦-c¦cargo login $TOKEN; cargo login <file", "cargo¦login¦--registry¦mine",
           "cargo¦test¦login¦x", "docker¦login¦host", "aws¦configure¦set¦region¦eu-west-1",
           "git¦config¦credential.helper¦cache --timeout=1", "mkdir¦config¦token¦out");
}

Test(redact, logins_without_a_scheme)
{
    EXPECT("rsync¦user:«abc»@host:/path", "tool¦--proxy=me:«p@s:s»@10.0.0.1:80",
           "tool¦me:«abc»@host.example/db", "tool¦me:«abc»@tcp(host:1)/db", "tool¦me:«abc»@[::1]:x",
           "sh¦-c¦scp x 'me:«a/b»@host:dir' && y", "cvs¦-d¦:pserver:me:«abc»@host:/cvs",
           "tool¦me:$PW@host:/x", "scp¦me@host:/a@b:c¦host:icons/a@2x.png",
           "tool¦image:tag@sha256:0123¦group:name:1.0@aar¦npm:name@latest¦github:me/repo@main/x",
           "tool¦scm:git:git@host:a.git¦:pserver:anonymous@host:/cvs¦user:me@host.example",
           "env¦PATH=bin:/opt/python@3.9/bin:/bin");
}

Test(redact, a_login_that_is_a_token)
{
    EXPECT("mvn¦-Dsonar.login=«abc»", "scanner¦/d:sonar.login=«abc»", "env¦SONAR_LOGIN=«abc»",
           "mvn¦-Dsonar.projectName=something¦-Ddb.login=somebody¦--login¦somebody");
}

Test(redact, what_a_script_feeds_to_a_login)
{
    EXPECT("sh¦-c¦echo «abc» | docker login -u me --password-stdin",
           "sh¦-c¦echo -n '«a b»'|helm registry login x --password-stdin && echo done",
           "sh¦-c¦printf '%s\\n' \"«abc»\" |\n base64 -d | tool --token-stdin; echo done | cat",
           "sh¦-c¦printf '«abc»\\n' | gh auth login --with-token", "sh¦-c¦echo «me:abc» | chpasswd",
           "bash¦-c¦podman login --password-stdin <<<'«a b»' host",
           "bash¦-c¦tool --password-stdin < <(echo «abc»)", "sh¦-c¦echo «abc» | sudo -S make",
           "sh¦-c¦tool --password-stdin <<'END'\n«abc»\nEND\necho done",
           "sh¦-c¦cat <<END | kinit me\n«abc»\nEND", "sh¦-c¦echo «abc» | gpg --passphrase-fd 0 x",
           "sh¦-c¦ssh host 'echo «abc» | oras login --password-stdin'",
           "sh¦-c¦echo «abc» | openssl rsa -passin stdin", "sh¦-c¦echo «abc» | gh secret set NAME",
           "sh¦-c¦echo «0123456789» >~/.vault-token", "sh¦-c¦echo \"$pw\" | docker login",
           "sh¦-c¦echo login | grep login", "sh¦-c¦echo 'int main;' | cc -xc - -o login",
           "sh¦-c¦echo starting; docker login --password-stdin <file", "sh¦-c¦echo failed || login",
           "sh¦-c¦echo 'extern int x;' >token.h");
}

Test(redact, operands_of_printf)
{
    EXPECT("sh¦-c¦printf 'user=%s\\npassword=«%s»' me «abc»",
           "sh¦-c¦printf 'https://%s:«%s»@host' me «abc»", "sh¦-c¦printf '%s: %d' token 1");
}

Test(redact, connection_strings)
{
    EXPECT("tool¦Server=db;Uid=me;Pwd=«abc»;", "tool¦DSN=x;UID=me;PWD=«a b&c»",
           "tool¦Driver={x};PWD=«{a;b}»;Port=1", "tool¦Host=db; Password = «abc»; Port=1",
           "sh¦-c¦tool 'Server=db;Password=«a b»;Port=1' x", "sh¦-c¦tool \"Host=db;pwd=«abc»\" x",
           "tool¦jdbc:oracle:thin:me/«abc»@host:1:db", "sqlplus¦-S¦me/«abc»@db¦@dir/x.sql",
           "tool¦pkcs11:id=1;pin-value=«1234»", "sh¦-c¦cd x;PWD=/no/such/place make",
           "make¦PWD=subfolder");
}

Test(redact, configuration_files)
{
    EXPECT("tool¦<server><id>x</id><password>«a>b»</password></server>",
           "tool¦<w:Password Type=\"text\">\n «abc»\n</w:Password>",
           "tool¦<apiKey><![CDATA[«a<b»]]></apiKey>", "tool¦<password>${env.PW}</password>",
           "tool¦<add key=\"ClearTextPassword\" value=\"«abc»\" />",
           "tool¦[{\"name\":\"DB_PASSWORD\",\"value\":\"«abc»\"}]",
           "tool¦{\"password\" : \"«abc»\", \"secret\": «1234»}",
           "tool¦db:\n  password: «abc»\n  a: b", "tool¦[pypi]\npassword = «abc»\n",
           "tool¦c = {'token' => '«abc»'}", "make¦TOKEN:=«abc»",
           "sh¦-c¦echo 'machine h login me password «abc»' >x",
           "sh¦-c¦printf 'machine h\\nlogin me\\npassword «abc»\\n' >x",
           "sh¦-c¦cat >x <<E\nmachine h\n login me\n password «abc»\nE",
           "sh¦-c¦echo \"password «abc»\" >>.netrc", "echo¦machine¦h¦login¦me¦password¦«abc»",
           "psql¦-c¦ALTER ROLE me WITH PASSWORD '«a b»';",
           "mysql¦-e¦CREATE USER me IDENTIFIED BY '«abc»'", "echo¦the password is wrong",
           "std::vector<Token>::push_back(Token&&)", "sh¦-c¦test $token = abc",
           "tool¦<entry key=\"password\">«abc»</entry><pwd>«01234567»</pwd><a b=\"c\">d</a>",
           "tool¦<key>password</key>\n<string>«abc»</string><key>name</key><string>x</string>",
           "mysql¦-e¦SET PASSWORD FOR me = '«abc»'", "gradle¦storePassword '«abc»'",
           "curl¦-b¦id=«abc»¦-b¦jar", "sh¦-c¦{ echo «abc»; } | docker login --password-stdin",
           "-[Store setPassword:forUser:]", "<dyn Map<Key = alloc::string::String>>::get");
}

Test(redact, short_options_of_well_known_programs)
{
    EXPECT("dotnet¦nuget¦push¦a.nupkg¦-k¦«abc»", "nuget.exe¦setApiKey¦«abc»", "7z¦a¦-p«abc»¦a.7z",
           "sh¦-c¦7za x -p'«a b»' a.7z", "rar¦a¦-hp«abc»¦a", "zip¦-rP¦«abc»¦a.zip", "unzip¦-P«abc»",
           "openssl¦enc¦-k¦«abc»¦-K¦«00ff»", "openssl¦rsa¦-check¦key", "openssl¦passwd¦-6¦«abc»",
           "openssl¦pkcs12¦-password¦pass:«abc»", "keytool¦-storepasswd¦-new¦«abc»",
           "signtool.exe¦sign¦/f¦a.pfx¦/p¦«abc»¦a.exe", "gpg¦--passphrase¦«abc»",
           "ssh-keygen¦-N¦«abc»¦-f¦id", "sqlcmd¦-U¦me¦-P¦«abc»", "ldapsearch¦-w¦«abc»",
           "smbclient¦-U¦me%«abc»", "lftp¦-u¦me,«abc»", "htpasswd¦-bc¦file¦me¦«abc»",
           "htpasswd¦-nb¦me¦«abc»", "gh¦secret¦set¦NAME¦-b¦«abc»", "vault¦login¦«abc»",
           "vault¦kv¦put¦app¦db=«abc»", "kubectl¦create¦secret¦generic¦x¦--from-literal=db=«abc»",
           "tool¦--name¦DB_PASSWORD¦--value¦«abc»", "poetry¦config¦http-basic.x¦me¦«abc»",
           "mysqladmin¦-u¦root¦password¦«abc»", "cc¦-MT¦7z¦-pthread¦-pipe¦-pedantic",
           "make¦-k¦all¦-p¦x", "tar¦-k¦a¦-P¦b");
}

Test(redact, variables_of_build_tools)
{
    EXPECT("go¦build¦-ldflags¦-s -X example.com/a/config.Secret=«abc» -w",
           "go¦build¦-ldflags=-X 'example.com/a.Token=«abc»'",
           "link¦-X¦example.com/a.apiKey=«abc»¦-o¦x", "ls¦data/a.token=first",
           "cmake¦-DDB_PASSWORD:INTERNAL=«abc»", "cmake¦-DDB_PASSWORD:UNINITIALIZED=«abc»",
           "bazel¦--remote_header=Authorization=«Bearer abc»",
           "jq¦--arg¦token¦«abc»¦--arg¦user¦me¦.", "node¦-e¦f({user:'me',password:'«abc»'})",
           "sh¦-c¦echo '::add-mask::«abc»'", "sh¦-c¦echo ::add-mask::$X",
           "curl¦-H¦X-JFrog-Art-Api: «abc»", "curl¦https://host/api?code=«0123456789»",
           "curl¦https://host/?code=404");
}

Test(redact, substitutions)
{
    EXPECT("sed¦-i¦s/__API_KEY__/«0123456789»/g¦f", "sed¦s/PASSWORD=.*/PASSWORD=«abc»/¦f",
           "sh¦-c¦sed -e 's/a/b/;s|password: .*|password: «a/b»|' f",
           "sed¦s/\\(db_password \\).*/\\1«0123456789»/", "perl¦-pe¦s#{{TOKEN}}#«0123456789»#",
           "sed¦s/yytoken/parser_yytoken/g", "sed¦s/@VERSION@/0123456789/", "sed¦s/@TOKEN@/int/",
           "sh¦-c¦sed \"s/__TOKEN__/$DEPLOY_TOKEN/\" f", "cc¦s/Token/something/a.c",
           "sed¦s/TOKEN/");
}

Test(redact, publishing_and_deploying)
{
    EXPECT("poetry¦publish¦-u¦me¦-p¦«abc»", "uv¦publish¦-t¦«abc»", "uv¦run¦-p¦3.12",
           "cargo¦publish¦-p¦crate", "hatch¦publish¦-a¦«abc»", "conan¦user¦-p¦«abc»¦me",
           "glab¦auth¦login¦-t¦«abc»", "vercel¦deploy¦-t¦«abc»", "gh¦secret¦set¦NAME¦-b«abc»",
           "cf¦auth¦me¦«abc»", "dotnet¦dev-certs¦https¦-p¦«abc»",
           "vault¦write¦secret/a¦value=«abc»",
           "bundle¦config¦set¦--global¦gems.example.com¦me:«abc»",
           "yarn¦config¦set¦npmAuthIdent¦«me:abc»", "pulumi¦config¦set¦--secret¦db¦«abc»",
           "etcdctl¦--user¦me:«abc»", "pwsh¦-c¦ConvertTo-SecureString '«abc»' -AsPlainText");
}

Test(redact, macros_that_hold_code)
{
    g_autoptr(redactor) known = redactor_new(NULL, NULL, NULL);
    expect_with(known, "cc¦-DTOKEN=int¦-DYYTOKEN=yytokentype¦-DKEY=unsigned_long¦-DPASS=mem2reg_x");
    expect_with(known, "/src/yytokentype/unsigned_long/mem2reg_x.c");
    EXPECT("cc¦-D¦TOKEN=int¦-Wp,-DTOKEN=Token¦-DLEX_TOKEN=struct token *¦-DEOF_TOKEN=256",
           "cc¦-DHASH_KEY=uint64_t¦-DKEY=std::string¦-DPASS=LoopUnroll¦-DSTART_TOKEN=TOK_START",
           "sh¦-c¦cc -DTOKEN='unsigned long' \"-DTOKEN=int\" -D TOKEN=int",
           "CFLAGS=-DTOKEN=int -g");
}

Test(redact, macros_that_hold_secrets)
{
    EXPECT("cc¦-DAPI_TOKEN=«abc123def456»", "cc¦-DPASSWORD=«hunter2»", "cc¦-DPASSWORD=«int»",
           "cc¦-DTOKEN=«abc123def456»", "cc¦-DTOKEN=«opensesame»", "cc¦-DTOKEN=\"«int»\"",
           "cc¦-DKEY=«xQzRtPwLmNbV»", "cc¦-DPASS=«hunter22»", "cc¦-DNPM_TOKEN=«some_words»",
           "cc¦-DWIFI_PASS=«correcthorse»", "cc¦-DDB_PASS=«short»", "cc¦-DAUTH_TOKEN=«123»",
           "cc¦-D¦TOKEN=«s3cr3t»", "make¦TOKEN=«int»", "curl¦-d¦token=«abc»");
}

/* Tokens are put together here, so that no scanner takes this file for a leak. */
Test(redact, shapes)
{
    static const struct {
        const char *head, *tail;
        int length;
    } tokens[] = {
        {"gh", "p_", 36},    {"gh", "s_", 36},      {"github", "_pat_", 82}, {"gl", "pat-", 20},
        {"AK", "IA", 16},    {"AI", "za", 35},      {"xo", "xb-1-", 24},     {"sk", "_live_", 24},
        {"sk", "-ant-", 90}, {"sk", "-", 48},       {"np", "m_", 36},        {"h", "f_", 34},
        {"py", "pi-Ag", 60}, {"ey", "J0.e30.", 43},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tokens); i++) {
        g_autofree char *rest = g_strnfill(tokens[i].length, 'Q');
        g_autofree char *token = g_strconcat("«", tokens[i].head, tokens[i].tail, rest, "»", NULL);
        g_autofree char *alone = g_strconcat("echo¦", token, NULL);
        g_autofree char *inside = g_strconcat("/tmp/", token, "/x ", token, NULL);
        g_autofree char *too_short = g_strconcat(tokens[i].head, tokens[i].tail, "QQQ", NULL);
        EXPECT(alone, inside, too_short);
    }
}

Test(redact, private_keys)
{
    const char *label = "RSA PRIVATE";
    g_autofree char *whole = g_strdup_printf(
        "echo '«-----BEGIN %s KEY-----\nAAAA\n-----END %s KEY-----»' >id", label, label);
    g_autofree char *cut = g_strdup_printf("echo «-----BEGIN %s KEY-----\nAAAA»", label);
    EXPECT(whole, cut, "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----");
}

Test(redact, ordinary_commands_are_left_alone)
{
    EXPECT("cc¦-c¦tokenizer.c¦token.c¦-o¦secret.o¦-pthread¦-pipe¦-pedantic¦-std=gnu11",
           "cc¦-DTOKEN_MAX=64¦-DTOKEN_EOF=256¦-DUSE_AUTH=ON¦-DHAVE_PASSWD=1¦-DMAX_TOKEN=4096",
           "cc¦-DTOKEN¦a.c¦-ltoken¦b.c¦-I/src/secret¦c.c¦-Isecret¦d.c¦-UTOKEN¦e.c¦-u¦symbol",
           "cc¦-DKEY=3¦-DTOKEN_TYPE=uint_least32_t¦-DPASSWORD_FILE=\"/etc/none\"",
           "opt¦--passes=instcombine¦-debug-pass=Structure¦-run-pass=machine-scheduler",
           "clang¦-Rpass=loop-vectorize¦-fpass-plugin=libplugin.so¦-Wcompound-token¦a.c",
           "cc¦-ffile-prefix-map=/src/token=/elsewhere¦-Wl,--wrap=get_token¦-pass-exit-codes¦a.c",
           "rustc¦--extern¦token=/dev/null¦--cfg¦feature=\"auth\"¦crate::token::Kind",
           "make¦--jobserver-auth=fifo:/tmp/GMfifo85200", "sort¦--key=2,2n¦--key¦1",
           "tool¦--key¦server.pem¦--cache-key=linux-x86_64",
           "tool¦--password-file¦pw¦--password-stdin¦host¦--no-password¦db¦--with-token¦x",
           "env¦PWD=/no/such/place¦SSH_AUTH_SOCK=/tmp/agent.1¦GIT_AUTHOR_NAME=Somebody Else",
           "gradle¦:auth:compileJava¦:token:build", "docker¦run¦my-token:latest",
           "sh¦-c¦echo unexpected token: x; test $token == abc", "/src/sk-learn-examples-and-more",
           "go¦-p¦go/token¦-complete", "/usr/include/openssl/passwd.h", "", "¦¦-¦--¦=¦:¦://¦\":");
}

Test(redact, names)
{
    const char *secret[] = {"GITHUB_TOKEN",
                            "AWS_SECRET_ACCESS_KEY",
                            "PGPASSWORD",
                            "DB_PASS",
                            "npm_config__auth",
                            "SECRET_KEY_BASE",
                            "MY_SECRET_VALUE",
                            "GH_PAT",
                            "apiKey",
                            "API_KEY_2",
                            "DEPLOY_KEY",
                            "SENTRY_DSN",
                            "CREDENTIALS",
                            "SLACK_WEBHOOK",
                            "ORG_GRADLE_PROJECT_signingPassword"};
    const char *plain[] = {"PWD",
                           "OLDPWD",
                           "PATH",
                           "SSH_AUTH_SOCK",
                           "GIT_AUTHOR_NAME",
                           "",
                           "XAUTHORITY",
                           "GIT_ASKPASS",
                           "TOKENIZERS_PARALLELISM",
                           "KEYMAP",
                           "CACHE_KEY",
                           "PASSWORD_STORE_DIR",
                           "GIT_CONFIG_KEY_0",
                           "BYPASS"};
    for (size_t i = 0; i < G_N_ELEMENTS(secret); i++)
        cr_expect(redact_suspects(secret[i]), "%s", secret[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        cr_expect_not(redact_suspects(plain[i]), "%s", plain[i]);
    cr_expect_not(redact_suspects("X=TOKEN"));
    cr_expect(redact_suspects("DATABASE=db://me:abc@host"));
}

Test(redact, values_from_the_environment)
{
    char *environment[] = {"A_TOKEN=12345678",
                           "B_TOKEN=abcdefg",
                           "C_TOKEN=/dev/null",
                           "D_TOKEN=/not/a/file",
                           "E_TOKEN=12345678-longer",
                           "F_TOKEN=trimmed!\n",
                           "DATABASE=db://me:in-a-url@host",
                           "EDITOR=something",
                           "odd",
                           NULL};
    g_autoptr(redactor) known = redactor_new(environment, NULL, NULL);
    expect_with(known, "«12345678»¦x«12345678»y«12345678-longer»z¦1234567¦«1234567812345678»");
    expect_with(known, "abcdefg¦/dev/null¦«/not/a/file»¦«trimmed!»¦«in-a-url»¦something");
    expect_with(known, "echo¦came-later");
    redactor_learn(known, "LATE_SECRET=came-later");
    expect_with(known, "echo¦«came-later»");

    g_autofree char *path = redactor_copy(known, "/tmp/12345678.log", TEXT_PATH);
    cr_expect_str_eq(path, "/tmp/" REDACT_PLACEHOLDER ".log");
    cr_expect_null(redactor_apply(known, (const char *[]){path, NULL}, TEXT_NAME));
}

Test(redact, a_value_found_once_is_known_everywhere)
{
    g_autoptr(redactor) known = redactor_new(NULL, NULL, NULL);
    expect_with(known, "tool¦«long-enough»¦--token¦«long-enough»¦--password=«short»");
    expect_with(known, "echo¦«long-enough»¦short");
}

Test(redact, random_values_of_any_length_and_bytes)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(redactor) known = redactor_new(NULL, NULL, NULL);
    for (int length = 8; length < 300; length++) {
        g_autoptr(GString) value = g_string_new(NULL);
        for (int i = 0; i < length; i++)
            g_string_append_c(value, (char)g_rand_int_range(random, '?', 256));
        g_autofree char *variable = g_strconcat("TOKEN=", value->str, NULL);
        redactor_learn(known, variable);
        g_autofree char *text = g_strconcat("1 ", value->str, " 2", NULL);
        g_autofree char *got = redactor_copy(known, text, TEXT_ARGUMENTS);
        cr_assert_str_eq(got, "1 " REDACT_PLACEHOLDER " 2", "length %d", length);
    }
}

Test(redact, encoded_values)
{
    g_autoptr(redactor) known = redactor_new((char *[]){"TOKEN=p@ss/w0rd 12", NULL}, NULL, NULL);
    expect_with(known, "tool¦«p%40ss%2Fw0rd%2012»¦«cEBzcy93MHJkIDEy»¦bWU6«cEBzcy93MHJkIDEy»");
    expect_with(known, "tool¦YTpw«QHNzL3cwcmQgMTI»=¦OnBA«c3MvdzByZCAxMg»==");
}

Test(redact, different_paths_stay_different)
{
    const char *parts[] = {"/", "a", "first+one", "second+one", "[redacted]", "[redacted-2]", "x7"};
    char *environment[] = {"A_TOKEN=first+one", "B_TOKEN=second+one", NULL};
    g_autoptr(redactor) known = redactor_new(environment, (char *[]){"(x7)+", NULL}, NULL);
    g_free(redactor_copy(known, "/first+one", TEXT_PATH));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const size_t count = G_N_ELEMENTS(parts);
    for (size_t i = 0; i < count * count * count; i++) {
        g_autofree char *path = g_strconcat("/", parts[i % count], parts[i / count % count],
                                            parts[i / count / count], NULL);
        char *got = redactor_copy(known, path, TEXT_PATH);
        cr_assert(!strstr(got, "+one") && !strstr(got, "x7"), "%s", got);
        cr_assert(g_hash_table_add(seen, got), "%s", path);
    }
}

Test(redact, extra_expressions)
{
    char *patterns[] = {"corp-[0-9]+", "(?<=--pin )\\d+", "z*", NULL};
    g_autoptr(redactor) extra = redactor_new(NULL, patterns, NULL);
    expect_with(extra, "a¦\xff«corp-1»/«corp-22»¦x --pin «12» y¦corp-");

    g_autoptr(GError) error = NULL;
    cr_expect_null(redactor_new(NULL, (char *[]){"(", NULL}, &error));
    cr_expect(strstr(error->message, "--redact"));
}

Test(redact, no_redactor_changes_nothing)
{
    redactor_learn(NULL, "TOKEN=12345678");
    expect_with(NULL, "tool¦--token=abc");
}

/* Each unit invites a scan to start again; a quadratic one would not finish. */
Test(redact, huge_repetitive_arguments)
{
    const char *units[] = {
        "a",           "=",        ":",        "token=${",     "a://b:",       "key=x ",
        "-",           "eyJ ",     "'a':\\",   "--token ",     "-----BEGIN ",  "\"token: $A",
        "\xff",        "aaaaaaab", "a:b@",     " /token:$A",   " -H token:$A", " -DKEY=a_b",
        " git config", "</token>", "echo '",   " login <<a\n", ";pwd={",       " 7z -p'",
        "echo a|",     " ",        "token = ", "thin:a/",      "printf %s ",   "- a: "};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        g_autoptr(redactor) known = redactor_new((char *[]){"TOKEN=aaaaaaaaac", NULL}, NULL, NULL);
        GString *huge = g_string_new(" ");
        while (huge->len < 300000)
            g_string_append(huge, units[i]);
        g_autofree char *text = g_string_free(g_string_append(huge, "\naaaaaaaaac"), FALSE);
        g_autofree char *got = redactor_copy(known, text, TEXT_ARGUMENTS);
        cr_expect(g_str_has_suffix(got, REDACT_PLACEHOLDER), "%s", units[i]);
    }
}
