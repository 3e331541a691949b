# How frameworks declare a tool. docs/code.md says how the names in these files are written.

# A call or a decorator that makes a tool.
makers:
  - '{,*.}{tool,tool_plain,function_tool,add_tool,add_function,register_tool,kernel_function,ai_function,beta_tool,beta_async_tool}'
  - '{,*.}{registerTool,registerToolTask,addTool,createTool,defineTool,dynamicTool,zodFunction,zodResponsesFunction,betaZodTool,betaTool}'
  - '{,*.}{Tool,StructuredTool,FunctionTool,DynamicTool,DynamicStructuredTool,CrewStructuredTool}{,.from_function,.from_defaults,.from_schema,.from}'
  - '{,*.}{pydantic_function_tool,register_for_llm,FunctionDeclaration}'
# The words of any other decorator that is taken to make one, such as `@agent_tool` or `@tools.register`.
likely_makers: '^(as|agent|llm|ai|mcp|my|make|define|expose|registry|create)( \w+)? tool$|\btool(s|box|kit)?( registry| manager)? (register|add)$|\bregister( \w+)? tool$'
# The keys of such a call, of a plain schema, and of a tool's class.
name: [name, name_override, id]
description: [description, description_override]
schema: [parameters, inputSchema, input_schema, schema, args_schema, argsSchema, params_json_schema, parameters_json_schema, json_schema, fn_schema, inputs]
function: [execute, func, fn, function, coroutine, async_fn, handler, on_invoke_tool, callback, run, _run, _arun, _call, forward, call, _execute, run_async, __call__]
approval: [needsApproval, needs_approval, requires_approval, requires_confirmation]
# An object is a tool by itself if it has a `name` and one of these.
plain_schema: [parameters, inputSchema, input_schema]

# A class with one of these bases is a tool. A class of the second kind lists its tools in `spec_functions`.
bases: ['{,*.}{BaseTool,StructuredTool,Tool,AsyncBaseTool}']
lists_its_methods: spec_functions

# A library's tools that are a sink themselves.
ready_made:
  - { calls: ['*.ShellTool'], name: terminal, argument: commands, kind: shell_injection }
  - { calls: ['*.PythonREPLTool'], name: Python_REPL, argument: query, kind: code_injection }
  - { calls: ['*.PythonAstREPLTool'], name: python_repl_ast, argument: query, kind: code_injection }
  - { calls: ['*.{RequestsGetTool,RequestsToolkit}'], name: requests_get, argument: url, kind: internal_url }
  - { calls: ['*.{QuerySQLDataBaseTool,QuerySQLDatabaseTool,SQLDatabaseToolkit}'], name: sql_db_query, argument: query, kind: sql_injection }
  - { calls: ['langchain*.{ReadFileTool,FileManagementToolkit}'], name: read_file, argument: file_path, kind: path_traversal, unless: root_dir }

# A call that takes an agent's tools, where a plain function is a tool too: under `tools`, or else as its first argument.
takes_tools: ['*.{bind_tools,bindTools,ToolNode,FunctionToolset,from_tools,from_tools_or_functions,create_react_agent,create_agent}']

# One function that serves every tool, and takes a tool's name and its arguments: by its decorator, or by its own
# name and those of its parameters. So does a function that reads those from a request, as `fields` in checks.yaml lists.
dispatch:
  decorators: ['*.call_tool()']
  function: '\b(tool|dispatch|function)'
  name: '^((tool|function|func|fn) )?name$|^tool$'
  arguments: '^((tool|function|func|fn|raw) )?(args|arguments|inputs?|params|parameters)( json)?$'

# A parameter that the framework fills, and not the model.
framework_types: '^\W?((\w|\.)*(Context|ContextWrapper|RunnableConfig|ToolRuntime)|Depends)\b|\bInjected[A-Z]|CallbackManager|^Optional\[\w*Context\b'
framework_names: '^(ctx|context|run_manager|callbacks|tool_context|wrapper|run_context)$'

# A file that could not be read matters if it has one of these.
signs: '@\w*\.?(function_)?tool\b|\b(registerTool|addTool|AddTool|NewTool|FunctionTool|StructuredTool|BaseTool|McpServerTool|call_tool|CallToolRequest\w*|input_?[sS]chema)\b|\btool\(|\btools\s*[=:]\s*[\[{]|#\[tool|@Tool\b|"type":\s*"function"'
other_languages: [go, java, kt, rb, cs, rs, php, swift, ipynb, vue, svelte]
# Other people's code, which is not read.
vendored: ['**/{node_modules,site-packages,.git,.venv,venv,__pycache__,.next,.tox}', '**/*.{min.js,d.ts}']
# Read only when other code imports it.
tests: ['**/{test,tests,__tests__,e2e}/**', '**/{test_*.py,*_test.py,conftest.py,*.test.*,*.spec.*}']

# The calls and subscripts whose arguments say something about a schema, a pattern or a tool.
builders: ['{zod*,{,*.}z.*,typing*,pydantic.*,*Field(),*ToolMetadata(),re.compile(),RegExp()}', '{list,set,tuple,collections.*}[[][]]']
# Types in a signature, and zod's, as JSON Schema names them.
types:
  str: string
  string: string
  path: string
  int: integer
  conint: integer
  positiveint: integer
  float: number
  confloat: number
  positivefloat: number
  decimal: number
  number: number
  bool: boolean
  boolean: boolean
  list: array
  sequence: array
  set: array
  tuple: array
  array: array
  dict: object
  record: object
  object: object
formats: { uuid: uuid, uuid4: uuid, date: date, datetime: date-time }
