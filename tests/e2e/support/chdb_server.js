// usage: node chdb_server.js FOLDER
// Serves the part of ClickHouse's HTTP interface that buildprof uses, from the current engine, which
// comes as a library without that interface. Statements reach the engine as they were sent, except
// that their data is read from a file. Prints its port.
const fs = require("fs");
const http = require("http");
const { Session } = require("chdb");

const folder = process.argv[2];
const session = new Session(`${folder}/engine`);
const data = `${folder}/data`;
const NO_SETTINGS = /^(query|database|default_format|wait_end_of_query|wanted_.*)$/;

function onlyPart(body, contentType) {
  const end = body.lastIndexOf(`\r\n--${contentType.split("boundary=")[1]}--`);
  return body.subarray(body.indexOf("\r\n\r\n") + 4, end);
}

async function answer(request, body) {
  const parameters = new URL(request.url, "http://127.0.0.1").searchParams;
  session.query(`USE ${parameters.get("database") ?? "default"}`);
  session.query("DROP TEMPORARY TABLE IF EXISTS wanted");
  for (const [name, value] of parameters) {
    if (!NO_SETTINGS.test(name)) session.query(`SET ${name} = ${value}`);
  }
  let sql = parameters.get("query") ?? body.toString();
  if (parameters.has("wanted_structure")) {
    fs.writeFileSync(data, onlyPart(body, request.headers["content-type"]));
    session.query(`CREATE TEMPORARY TABLE wanted (${parameters.get("wanted_structure")})`);
    session.query(`INSERT INTO wanted FROM INFILE '${data}' FORMAT RowBinary`);
  } else if (/^INSERT .* FORMAT RowBinary$/.test(sql)) {
    fs.writeFileSync(data, body);
    sql = sql.replace("FORMAT", `FROM INFILE '${data}' FORMAT`);
  }
  const format = parameters.get("default_format") ?? "TabSeparated";
  return (await session.queryAsync(sql, { format })).bytes();
}

// The session has one table `wanted`, so requests take turns.
let turn = Promise.resolve();
const server = http.createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    turn = turn
      .then(() => answer(request, Buffer.concat(chunks)))
      .then(
        (bytes) => response.end(bytes),
        (error) => response.writeHead(500).end(error.message),
      );
  });
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
