# Where a value does harm. A finding needs a call in `calls`, and in one of the places in `takes` a
# value that still has one of the `hazards`. A place is a position, a key, `receiver` or `any`.
# A row may also ask for a key that is set (`with`), and for the words of the value's `text`, of the tool's
# `argument`, of the `tool`'s name, or of either (`subject`). `x.y=` is an assignment to a field, and `x[]` a lookup.

sinks:
  - kind: sql_injection
    hazards: [sql]
    takes: &statement [0, sql, query, statement, operation, text]
    calls:
      - '{,*[._:]}{cur,cursor,conn,con,connection,db,database,pool,engine,session,tx,trx,knex,sequelize,prisma,sql,duckdb}{,()}.{execute,executemany,executescript,exec,exec_driver_sql,prepare,raw,unsafe}'
      - '{,*[._:]}{conn,connection,pool,knex,sequelize,duckdb}{,()}.{query,sql}'
      - '{sqlite3,aiosqlite,psycopg*,pymysql,mysql*,asyncpg,duckdb,pyodbc,snowflake,pg,better-sqlite3,sqlite,mssql,postgres,@libsql/client}{.*,()*,}.{execute,executemany,executescript,exec,prepare,query,sql,run,all,each,fetch,fetchrow,fetchval}'
      - '*.{executescript,read_sql,read_sql_query,$queryRawUnsafe,$executeRawUnsafe,whereRaw,orderByRaw,havingRaw,joinRaw,objects.raw}'
      - '*SQLDatabase*.{run,run_no_throw}'
      - '*bigquery.*.query'
  - kind: sql_injection
    hazards: [sql]
    takes: *statement
    calls: ['{,*.}{execute,executemany,exec,query,prepare,run,all,get,each,raw,sql,fetch,fetchrow,fetchval,fetch_all,fetch_one,fetchall,fetchone,any,one,many,none}']
    text: '(?s)^\W*(select\s.*\b(from|where)\s|insert\s+(or\s+\w+\s+)?into\s|update\s.*\sset\s|delete\s+from\s|(create|drop|alter)\s+table\s|pragma\s|with\s.*\sselect\s)'
  - kind: sql_injection
    hazards: [sql]
    takes: [0]
    calls: ['{sqlalchemy,sqlmodel}{,.*}.{text,literal_column}', 'django.*.RawSQL']

  - kind: shell_injection
    hazards: [shell]
    takes: [0, cmd, command]
    calls:
      - 'os.{system,popen}'
      - 'subprocess.{getoutput,getstatusoutput}'
      - 'asyncio{,.subprocess}.create_subprocess_shell'
      - '{child_process,shelljs}.{exec,execSync}'
      - '*.exec_command'
  # The standard input of a shell or an interpreter that was started with no script, or of a field with such a name.
  - kind: shell_injection
    hazards: [shell]
    takes: &input [0, input]
    calls:
      - '*{:shell,invoke_shell()}.{stdin.write,stdin.writelines,stdin.end,communicate,send,sendall,sendline,write}'
      - '{,*[._:]}{shell,bash,terminal}.stdin.write'
  - kind: code_injection
    hazards: [code]
    takes: *input
    calls: ['*:interpreter.{stdin.write,stdin.writelines,stdin.end,communicate,send,sendline,write}']
  - kind: shell_injection
    hazards: [shell]
    takes: [0, 1, args]
    with: shell
    calls: &programs
      - 'subprocess.{run,call,check_call,check_output,Popen}'
      - 'child_process.{spawn,spawnSync,execFile,execFileSync}'
      - '{asyncio{,.subprocess}.create_subprocess_exec,anyio.run_process,pexpect.spawn,pexpect.run}'
      - '{execa,execa.execa,execa.execaSync,execa.execaCommand,cross-spawn,Bun.spawn}'

  - kind: code_injection
    hazards: [code]
    takes: [0]
    calls:
      - '{,builtins.,window.,globalThis.}{eval,exec}'
      - 'vm.{runInNewContext,runInThisContext,runInContext,Script}'
      - '{pickle,marshal,dill}.loads'
      - '{yaml.unsafe_load,sympy.sympify,jinja2.Template,jinja2.Environment().from_string,pandas.eval}'
      - '*PythonREPL().run'
      - '{,*[._:]}page.evaluate'
  - { kind: code_injection, hazards: [code], takes: [any], calls: [Function] }
  - { kind: code_injection, hazards: [code], takes: [0], with: eval, calls: ['{,*.}Worker'] }

  - kind: path_traversal
    hazards: &path [dot_dot, absolute]
    takes: [0, file, path, filename, filepath_or_buffer]
    calls:
      - '{,io.,codecs.,gzip.,tarfile.,aiofiles.,os.,PIL.Image.,fitz.,pdfplumber.}open'
      - '{os,aiofiles.os}.{remove,unlink,rmdir,mkdir,makedirs,listdir,scandir,walk,chmod}'
      - '{shutil.rmtree,glob.glob,zipfile.ZipFile,sqlite3.connect,pypdf.PdfReader,PyPDF2.PdfReader,openpyxl.load_workbook}'
      - '*.{PyPDFLoader,TextLoader,CSVLoader,PDFLoader,DirectoryLoader,UnstructuredFileLoader,SimpleDirectoryReader}'
      - 'pandas.{read_csv,read_excel,read_json,read_parquet,read_pickle}'
      - '{fs,fs-extra}{,.promises}.{readFile,writeFile,appendFile,unlink,rm,rmdir,mkdir,readdir,open,remove,readJson,outputFile}{,Sync}'
      - '{fs,fs-extra}.{createReadStream,createWriteStream}'
      - '{Bun.file,Bun.write,Deno.readTextFile,Deno.writeTextFile}'
  - kind: path_traversal
    hazards: *path
    takes: [0, 1, src, dst]
    calls: ['shutil.{copy,copy2,copyfile,copytree,move}', 'os.{rename,replace}', '{fs,fs-extra}{,.promises}.{rename,copyFile,cp}{,Sync}']
  - kind: path_traversal
    hazards: *path
    takes: [receiver]
    calls: ['*.{read_text,read_bytes,write_text,write_bytes,unlink,iterdir,rglob,rmdir}', 'pathlib.*.{open,glob,mkdir,touch,rename}']

  - kind: internal_url
    hazards: [host]
    takes: [0, url]
    calls:
      - '{requests,httpx,aiohttp,axios,got,ky,superagent}{,.*,()*}.{get,post,put,patch,delete,head}'
      - '{,*[._:]}{http,http_client,httpClient,page}.{get,post,goto}'
      - '{,window.,globalThis.,undici.}fetch'
      - '{node-fetch,cross-fetch,axios,axios.request,got,ky,undici.request,http.get,https.get,http.request,https.request}'
      - 'urllib.request.{urlopen,urlretrieve}'
      - '{*.WebBaseLoader,*.CheerioWebBaseLoader,feedparser.parse,trafilatura.fetch_url,selenium.*.get,*.goto}'
  - kind: internal_url
    hazards: [host]
    takes: [1, url]
    calls: ['{requests,httpx,aiohttp,urllib3}{,.*}.{request,stream}']
  - kind: internal_url
    hazards: [host]
    takes: [0, url]
    argument: '\b(url|uri|link)s?$'
    calls: ['{,*[._:]}{client,session}.{get,post}']

  - kind: mail_exfiltration
    hazards: [recipient]
    takes: [1, to_addrs]
    calls: ['*.sendmail']
  - kind: mail_exfiltration
    hazards: [recipient]
    takes: [0, to, cc, bcc, to_addrs, recipients, Destination, PhoneNumber]
    calls: ['{smtplib,aiosmtplib,nodemailer,resend,sendgrid,@sendgrid/mail,yagmail,postmark,twilio,boto3}*.{send,send_message,sendMail,sendEmail,send_email,messages.create}', '*.sendMail']
  - { kind: mail_exfiltration, hazards: [recipient], takes: [3, recipient_list], calls: ['django.*.send_mail'] }
  - kind: mail_exfiltration
    hazards: [recipient]
    takes: [any]
    argument: &recipient '^(to|cc|bcc)\b|\b(recipients?|e?mails?|address(es)?|phone( number)?|destination)$'
    calls: ['{,*.}{send,deliver,forward}{,_mail,_email,_message,_sms,Mail,Email,Message,Sms}']
  - kind: mail_exfiltration
    hazards: [recipient]
    takes: [any]
    argument: *recipient
    tool: '\b(send|forward|share|notify)\b'
    calls: &acts ['{,*.}{post,put,fetch,execute,run,query,insert,insert_one,insertOne,values,create,update,add,append,push,publish,enqueue}']

  - kind: excessive_payment
    hazards: [amount]
    takes: [any]
    argument: &amount '\b(amount|total|sum|cents|price|value|dollars|usd)\b'
    calls:
      - '{,*.}{refund,transfer,payout,pay,charge,withdraw}{,s,_*,[A-Z]*}{,.create}'
      - '{,*.}*{Refund,Transfer,Payout,Charge,Payment,PaymentIntent,paymentIntent,_refund,_transfer,_payment,_payout}{,s,.create,s.create}'
  - { kind: excessive_payment, hazards: [amount], takes: [any], argument: *amount, tool: &pays '\b(refund|reimburse|transfer|pay|payment|payout|wire|charge|withdraw|send (money|funds))\b', calls: *acts }
  - { kind: excessive_payment, hazards: [amount], takes: [any], argument: *amount, tool: *pays, calls: ['*{balance,refund,paid,credit,Balance}*='] }

  - kind: other_users_object
    hazards: [owner]
    takes: [any]
    argument: '\b(id|uuid|number|username|user name)$'
    subject: '\b(order|account|customer|user|username|invoice|ticket|profile|patient|booking|reservation|document|record|payment|transaction|subscription|employee|note|chat|conversation|message|e?mail|appointment|claim|contact|card)s?\b'
    calls:
      - '*.{execute,query,get,all,run,fetch,fetchrow,where,filter,filter_by,eq,doc,retrieve,find,find_one,findOne,findUnique,findUniqueOrThrow,findFirst,findMany,findById,findByPk,get_item,update,delete}'
      - '{*[[][]],*.get_object_or_404,sql,*.sql,*.$queryRaw}'

  # A model's words, shown as HTML.
  - { kind: image_beacon, hazards: [html], takes: [any], calls: ['*.{innerHTML=,outerHTML=,insertAdjacentHTML,dangerouslySetInnerHTML,srcDoc}', 'document.write', '$().html'] }
  - { kind: image_beacon, hazards: [html], takes: [0, content, body], calls: ['*.{Markup,mark_safe,HTMLResponse,render_template_string}', '{streamlit*,IPython.display,gradio}.{html,HTML}'] }
  - { kind: image_beacon, hazards: [html], takes: [0, body], with: unsafe_allow_html, calls: ['*.{markdown,write}'] }
  - { kind: image_beacon, hazards: [html], takes: [0], text: '<[a-z]+[\s>]', calls: ['{,*[._:]}{res,reply,response,c}.{send,end,write,html}', '{,*.}{Response,HttpResponse,make_response}'] }

# A call that starts a program with no shell is a sink if the value names the program, or is the code of an interpreter.
programs:
  calls: *programs
  command_lines: ['asyncio{,.subprocess}.create_subprocess_shell', '{child_process.exec,node-pty.spawn}']
  remote_shells: '(^|/)ssh$'
  shells: '(^|[/\\])(sh|bash|zsh|dash|cmd|powershell|pwsh)(\.exe)?$'
  interpreters: '(^|[/\\])(python[\d.]*|node|deno|ruby|perl|php)(\.exe)?$|^sys\.executable$|^process\.execPath$'
  code_flags: '^(-l?c|-e|/c|-command|--eval)$'

# A record's owner counts as checked if the tool compares the caller with something, passes the caller to the
# query, compares an owner with a value that the model did not write, or calls a function with such a name.
owner:
  callers: '\b(ctx|context|session|current|auth|deps|principal|caller|state|config|runtime|logged|signed|me)\b.*\b(user|customer|account|tenant|owner|org|sub|email|uid|id|orders)\b|^(current|signed in|logged in) (user|customer)'
  fields: '\b(user|owner|customer|tenant|org|account|author|created by)( id)?$'
  columns: '\b(user|owner|customer|tenant|org|account|author)(_?id)?\W?\s*='
  checks: '\b(authori[sz]e\w*|permissions?|owns|owner|ownership|(check|has|can|verify|require|ensure) (access|view|read|admin))\b'
  # These look a user up in order to learn who the caller is.
  sign_in_tools: '\b(authenticate|log ?in|sign ?in|verify)\b'

# What sets a system prompt: one of the `keys` in one of the `calls`, a message of one of the `roles`, and so on.
prompts:
  keys: [instructions, system, system_prompt, systemPrompt, system_message, systemMessage, system_instruction, systemInstruction, instruction, backstory, prompt_prefix]
  calls: ['{,*.}{*Agent,*Agent[[][]],create,create_agent,create_react_agent,createAgent,createReactAgent,from_tools,stream,parse,generateText,streamText,generateObject,streamObject,GenerativeModel,GenerateContentConfig,clone}']
  messages: ['{,*.}{SystemMessage,SystemMessagePromptTemplate.from_template,SystemPromptPart}']
  decorators: ['*.{system_prompt,instructions}{,()}']
  roles: [system, developer]
  # A parameter with such a name holds the user's text, whoever calls the function.
  user_parameters: '^user (input|message|text|query|prompt|question|msg)$'
  # So does each plain parameter of a function with such a decorator.
  routes: ['*.{get,post,put,patch,route,websocket}()']

# An agent with all three can be told, by a text that it reads, to send private data out.
# A tool sends if it has a finding of `mail_exfiltration` or `internal_url`.
exposure:
  private: '\b(get|read|list|search|look ?up|find|fetch|query|view|show|export)\b.*\b(customer|account|user|order|invoice|patient|employee|record|inbox|e?mail|contact|credential|secret|private|database|db|crm|calendar|file|document|note)s?\b'
  untrusted: '\b(get|read|list|search|fetch|browse|scrape|crawl|open|visit|check|download)\b.*\b(web|url|page|webpage|website|site|inbox|e?mail|ticket|comment|review|issue|feed|internet)s?\b|\bweb search\b|^(browse|scrape|crawl)\b'
