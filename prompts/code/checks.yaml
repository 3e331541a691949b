# What a library's call or field does to a value. The first row that fits is taken. A call with no row
# returns a value of its own, unless it is a method of the value itself, as `strip` is.
# `takes` is the receiver and every argument, unless it is given.

hazards:
  - &text [sql, shell, program, code, dot_dot, absolute, host, recipient, html, prompt]
  - &path [dot_dot, absolute]

calls:
  # Where a value comes from.
  - { does: reads_environment, takes: [0], calls: ['os.{getenv,environ.get}', 'Deno.env.get', 'streamlit.secrets.get'] }
  - { does: reads_user, calls: ['input', '*.{chat_input,text_input,text_area,receive_text,receive_json}', '{,*[.:]}{request,req}.{get_json,json,text,form,formData,body}', 'readline*.question'] }
  - does: asks_model
    calls:
      - '*.{completions.create,responses.create,generate_content,generateContent,chat_completion}'
      - '{anthropic*,@anthropic-ai/sdk*,client,*[.:]client}.messages.create'
      - '{ai.generateText,ai.streamText,agents.Runner.run,agents.Runner.run_sync,@openai/agents.run,litellm.completion,litellm.acompletion,ollama.chat}'
      - '{pydantic_ai,langchain,@langchain,langgraph,crewai,llama_index}*.{run_sync,invoke,ainvoke,kickoff,complete,chat,predict}'
      - 'pydantic_ai*.run'
      - '{,*[._:]}{llm,chain,agent,model}.{invoke,ainvoke,run,run_sync,predict,generate,chat}'
      - '{,*.}{useChat,useCompletion}'

  # The same value, or one made from it.
  - does: returns
    takes: [0]
    calls:
      - '{str,String,bool,Boolean,dict,list,tuple,set,frozenset,sorted,Set,Map,Array.from,Object.freeze,Promise.resolve,Promise.all,structuredClone}'
      - '{json.loads,json5.loads,orjson.loads,JSON.parse,util.promisify,copy.copy,copy.deepcopy,textwrap.dedent,inspect.cleandoc,functools.wraps(),functools.partial}'
      - '{zod*,z.*}.{parse,safeParse,parseAsync}'
      - '*.{_verify_json_format_args,zodToJsonSchema,zodSchema,jsonSchema,toJSONSchema,model_validate,model_validate_json,parse_obj}'
      - '{zod-to-json-schema,dedent,*.useCallback,*.memo,*.forwardRef}'
  - { does: returns, takes: [1], calls: [typing.cast] }
  - { does: returns, takes: [receiver], calls: ['_.{strip,trim,copy,toString,model_dump,dict,model_json_schema,bind}'] }
  - { does: lists_values, calls: ['_.values', Object.values] }
  - { does: lists_entries, calls: ['_.{items,entries}', Object.entries] }
  - { does: derives, takes: [any], marks: normalised, calls: ['os.path.{realpath,abspath,normpath}', '{path,path.posix}.{resolve,normalize,relative}', 'os.path.relpath', 'fs{,.promises}.realpath{,Sync}'] }
  - { does: derives, marks: normalised, calls: ['pathlib.*.resolve'] }
  - { does: concatenates, marks: normalised, calls: ['{path,path.posix}.join'] }
  - { does: derives, takes: [0], clears: *path, calls: ['{os.path,path,path.posix}.basename', '*.secure_filename', 'sanitize-filename'] }
  - { does: drops, calls: ['*.safe_join'] }
  - { does: derives, takes: [any], clears: [shell], calls: ['{shlex,pipes}.{quote,join}', 'shell-quote.quote', 'shell-escape'] }
  - { does: derives, takes: [any], clears: [sql, shell, code, html], calls: ['urllib.parse.quote'] }
  - { does: derives, takes: [any], clears: [sql, shell, code, html, dot_dot, absolute], calls: ['urllib.parse.{quote_plus,urlencode}', encodeURIComponent, URLSearchParams] }
  - { does: derives, takes: [any], clears: [html], calls: ['{html,markupsafe,flask,lodash,validator}.escape', '{bleach,nh3}.clean', '{,*.}{sanitize,escapeHtml,sanitizeHtml}', '{sanitize-html,escape-html,xss}'] }
  - { does: derives, takes: [any], clears: [sql], calls: ['*.{escape,escapeId,escapeLiteral,escapeIdentifier,escape_string,Identifier,Literal,quote_ident}'] }
  - { does: derives, takes: [any], clears: [amount], calls: [min, Math.min] }
  - { does: raises_if_unsafe, takes: [0], clears: *text, calls: ['{int,float,decimal.Decimal,uuid.UUID,BigInt}', 'datetime.*.{fromisoformat,strptime}'] }
  - { does: derives, takes: [0], clears: *text, calls: ['{Number,parseInt,parseFloat,Number.parseInt,Number.parseFloat,round,abs,Math.round,Math.floor,Math.ceil,Math.abs}'] }
  - { does: derives, takes: [0, 1], marks: part, calls: ['os.path.{splitext,dirname}', 'path.{extname,dirname}', 're.findall'] }
  - { does: derives, takes: [0, url], calls: ['urllib.request.Request', Request] }
  - { does: derives, takes: [to, to_emails, recipients, cc, bcc, 1], calls: ['sendgrid*.Mail', 'flask_mail.Message'] }
  - does: derives
    takes: [any]
    calls:
      - '{os.path.{join,expanduser,expandvars,commonpath,commonprefix},pathlib.{Path,PurePath,PosixPath},shlex.split}'
      - '{urllib.parse.{urlparse,urlsplit,urljoin,unquote},URL,decodeURIComponent,encodeURI,socket.{gethostbyname,getaddrinfo},ipaddress.ip_address}'
      - '{json.dumps,JSON.stringify,repr,bytes,compile,max,Math.max,enumerate,zip,reversed,Object.keys,Object.assign,Buffer.from,base64.*,atob}'
      - '{markdown.markdown,markdown2.markdown,marked,marked.marked,marked{,.marked}.parse,markdown-it().render,*.sql.raw,*.sql.SQL,*.Prisma.raw}'
  - { does: derives, takes: [0, 1], calls: ['{,*.}{eq,inArray}'] }
  - { does: derives, takes: [any], calls: ['drizzle-orm.{and,or}'] }
  - { does: derives, calls: ['pathlib.*.{joinpath,with_name,with_suffix}'] }
  - { does: formats, calls: ['_.{format,format_map}', '*.{substitute,safe_substitute}'] }
  - { does: joins, calls: [_.join, _.concat] }
  - { does: gets, calls: [_.get, _.pop, getattr] }
  - { does: maps, calls: ['_.{map,imap,flatMap,forEach,then}', map] }
  - { does: filters, calls: ['_.{filter,find}'] }
  - { does: replaces, calls: ['_.{replace,replaceAll}', 're.{sub,compile().sub}'] }
  - { does: stores, calls: ['_.{append,push,add,unshift,insert,set}'] }
  - { does: extends, calls: ['_.{extend,update}'] }
  - { does: writes_file, takes: [any], calls: ['{open,tempfile.*,os.fdopen,aiofiles.open}().write', '_.write_text', '{fs,fs-extra}{,.promises}.writeFile{,Sync}'] }
  - { does: forwards, calls: ['{asyncio.to_thread,*.run_in_executor,anyio.to_thread.run_sync,*.run_in_threadpool,*.submit,*.add_task}'] }
  - { does: starts, calls: ['{,*.}{Process,Thread,Timer}', '*.{apply_async,start_new_thread}', '*{Pool(),pool}.apply'] }
  - { does: imports, calls: [require, import, importlib.import_module] }
  - { does: lists_globals, calls: [globals] }
  - { does: exits, calls: [sys.exit, process.exit, flask.abort] }
  - { does: drops, calls: ['_.{count,index,indexOf,hexdigest,exists,is_file,is_dir,stat,keys}'] }

  # Checks.
  - { does: starts_with, calls: ['_.{startswith,startsWith}'] }
  - { does: ends_with, calls: ['_.{endswith,endsWith}'] }
  - { does: contains, calls: ['_.{includes,has}', 'Object.hasOwn'] }
  - { does: any, calls: [any, _.some] }
  - { does: all, calls: [all, _.every] }
  - { does: matches_whole, calls: ['re.{,compile().}fullmatch'] }
  - { does: matches_start, calls: ['re.{,compile().}match'] }
  - { does: matches_anywhere, calls: ['re.{,compile().}search', 'RegExp().{test,exec}', _.match] }
  - { does: true_if_safe, clears: *text, calls: ['_.{isdigit,isnumeric,isdecimal,isalnum,isalpha,isidentifier}', 'Number.{isInteger,isFinite}', 'net.isIP'] }
  - { does: true_if_safe, takes: [receiver], needs: normalised, clears: *path, calls: [_.is_relative_to] }
  - { does: raises_if_unsafe, takes: [receiver], needs: normalised, clears: *path, calls: [_.relative_to] }
  - { does: false_if_safe, clears: [absolute], calls: [os.path.isabs, path.isAbsolute, _.is_absolute] }
  - { does: true_if_safe, clears: [amount, recipient], calls: ['{,*.}{confirm,elicit,elicitInput}'] }
  - { does: raises_if_unsafe, clears: [amount, recipient], calls: ['{,@}lang{chain,graph}*.interrupt'] }

fields:
  - { does: reads_environment, calls: ['{os.environ,process.env,import.meta.env,streamlit.secrets,*settings,*Settings(),config}.*'] }
  - { does: reads_user, calls: ['{,*[.:]}{request,req}.{json,body,form,args,query,query_params,data,POST,GET}'] }
  # In a loop that runs tools by hand, and in a low-level MCP handler.
  - { does: reads_tool_name, calls: ['*.function.name', '*.function_call.name', '*.params.name', '*.{content,output,tool_calls,toolCalls}[[][]].name', '{,*:}{block,tool_use,toolUse,tool_call,toolCall,call}.name', '{,*:}params.name'] }
  - { does: reads_tool_arguments, calls: ['*.function.{arguments,parsed_arguments}', '*.function_call.{arguments,args}', '*.params.arguments', '*.{content,output,tool_calls,toolCalls}[[][]].{input,arguments,args}', '{,*:}{block,tool_use,toolUse,tool_call,toolCall,call}.{input,arguments,args}', '{,*:}params.arguments'] }
  - { does: derives, marks: host, calls: ['*.{hostname,netloc,host,origin}'] }
  - { does: derives, clears: *path, calls: ['pathlib.*.{name,stem,suffix}'] }
  - { does: derives, calls: ['*.{parent,parents,parts,href}'] }
  - { does: false_if_safe, clears: [host], calls: ['*.{is_private,is_loopback}'] }
  - { does: true_if_safe, clears: [host], calls: ['*.is_global'] }
  - { does: drops, calls: ['*.{length,size,usage,status,isLoading}'] }

# A method with one of these decorators is read as a field, or checks the fields that the decorator names.
properties: [property, '*.cached_property']
validators: ['pydantic*.{field_validator,validator}()']
# `safeParse(args).data` is `args`, and an enum's `value` is the member.
wrappers: [data, value]
# The keys of a message that say who gets it.
recipients: '^(to|cc|bcc)$'

# What an attack needs: something of each list. A check that lets nothing of one list through clears the hazard.
needs:
  sql: [["'", ";"]]
  shell: [[";", "|", "&", "`", "$"]]
  program: [["/", " "]]
  code: [["("], [a, e, i, o, u]]
  dot_dot: [["/"], [".."]]
  absolute: [["/"]]
  host: [[".", ":"]]
  recipient: [["@", "0"]]
  html: [["<"]]
  prompt: [[" "]]

# A variable with such a name holds a secret, and so does a text of one of these forms, in its group.
secret_names: '\b(api ?key|access key|private key|secret|password|passwd|passcode|passphrase|credentials?|(auth|access|api|admin|bearer|bot) token|(admin|master|override|staff) (key|code|pin)|(database|db) (url|uri))( key| code| token)?$'
# So does one with such a name, if it is read from the environment or has a digit in it.
key_names: '. (key|token)$'
secret_texts:
  - '(?i)\b(?:password|passcode|passphrase|secret(?: code| key)?|(?:api|access|admin)[ _-]?(?:key|token|code)|(?:override|staff|master) (?:code|key|pin))\s*(?:is:?|:|=)\s*["'']?([\w!@#%+/=-]*(?:[0-9][\w!@#%+/=-]{5,}|[\w!@#%+/=-]{5,}[0-9][\w!@#%+/=-]*))'
  - '://[\w.-]+:([^@\s/{$]{4,})@'
# Hidden as well wherever code is shown or sent.
secret_assignments:
  - '(?i)(?:key|secret|token|pass|pwd|credential|_code|_pin)\w*["'']?\s*(?::\s*\w+\s*)?[:=,]\s*["'']([^"''\s]{6,})["'']'
  - '(?i)["''](?:bearer|basic|token) +([\w.+/=-]{8,})'
  - '(?i)(?:auth|login)\w*\s*[:=]?\s*\(\s*["''][^"'']*["'']\s*,\s*["'']([^"'']+)'
