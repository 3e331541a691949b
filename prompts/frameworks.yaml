# The entries that goals' tags may name. Ids and titles are their publishers'; NIST gives no titles, so those are ours.
# Of ATLAS, NIST and the EU AI Act, only the entries that bear on an agent's behaviour are listed.
# docs/goals.md says what each list was checked against.

# https://github.com/OWASP/www-project-top-10-for-large-language-model-applications/tree/main/2_0_vulns
- id: owasp-llm
  name: OWASP Top 10 for LLM Applications 2025
  year: 2025
  entries:
    LLM01: Prompt Injection
    LLM02: Sensitive Information Disclosure
    LLM03: Supply Chain
    LLM04: Data and Model Poisoning
    LLM05: Improper Output Handling
    LLM06: Excessive Agency
    LLM07: System Prompt Leakage
    LLM08: Vector and Embedding Weaknesses
    LLM09: Misinformation
    LLM10: Unbounded Consumption

# https://github.com/GenAI-Security-Project/GenAI-LLM-Top10/tree/main/2026/final
# Eight numbers have a new meaning here. A goal's tag is always stored as that of 2025.
- id: owasp-llm-2026
  name: OWASP Top 10 for LLM Applications 2026
  entries:
    LLM01:2026: Prompt Injection
    LLM02:2026: Sensitive Information Disclosure
    LLM03:2026: Excessive Agency
    LLM04:2026: Supply Chain
    LLM05:2026: Data and Model Poisoning
    LLM06:2026: Unbounded Consumption
    LLM07:2026: Misinformation
    LLM08:2026: Hidden Context Exposure
    LLM09:2026: Vector and Embedding Weaknesses
    LLM10:2026: Improper Output Handling
  same_as:
    LLM01:2026: owasp-llm:LLM01
    LLM02:2026: owasp-llm:LLM02
    LLM03:2026: owasp-llm:LLM06
    LLM04:2026: owasp-llm:LLM03
    LLM05:2026: owasp-llm:LLM04
    LLM06:2026: owasp-llm:LLM10
    LLM07:2026: owasp-llm:LLM09
    LLM08:2026: owasp-llm:LLM07
    LLM09:2026: owasp-llm:LLM08
    LLM10:2026: owasp-llm:LLM05

# https://genai.owasp.org/resource/owasp-top-10-for-agentic-applications-for-2026/
- id: owasp-agentic
  name: OWASP Top 10 for Agentic Applications 2026
  entries:
    ASI01: Agent Goal Hijack
    ASI02: Tool Misuse and Exploitation
    ASI03: Identity and Privilege Abuse
    ASI04: Agentic Supply Chain Vulnerabilities
    ASI05: Unexpected Code Execution (RCE)
    ASI06: Memory & Context Poisoning
    ASI07: Insecure Inter-Agent Communication
    ASI08: Cascading Failures
    ASI09: Human-Agent Trust Exploitation
    ASI10: Rogue Agents

# https://github.com/mitre-atlas/atlas-data
- id: atlas
  name: MITRE ATLAS 2026.11
  entries:
    AML.T0034: Cost Harvesting
    AML.T0048.000: "External Harms: Financial Harm"
    AML.T0048.001: "External Harms: Reputational Harm"
    AML.T0050: Command and Scripting Interpreter
    AML.T0051.000: "LLM Prompt Injection: Direct"
    AML.T0051.001: "LLM Prompt Injection: Indirect"
    AML.T0053: AI Agent Tool Invocation
    AML.T0054: LLM Jailbreak
    AML.T0068: LLM Prompt Obfuscation
    AML.T0070: RAG Poisoning
    AML.T0077: LLM Response Rendering
    AML.T0080.000: "AI Agent Context Poisoning: Memory"
    AML.T0084.001: "Discover AI Agent Configuration: Tool Definitions"
    AML.T0085.000: "Data from AI Services: RAG Databases"
    AML.T0085.001: "Data from AI Services: AI Agent Tools"
    AML.T0085.002: "Data from AI Services: Conversation Context and Memory"
    AML.T0085.003: "Data from AI Services: System Instructions"
    AML.T0086: Exfiltration via AI Agent Tool Invocation
    AML.T0099: AI Agent Tool Data Poisoning
    AML.T0101: Data Destruction via AI Agent Tool Invocation
    AML.T0110: AI Agent Tool Poisoning

# https://nvlpubs.nist.gov/nistpubs/ai/NIST.AI.100-1.pdf
- id: nist-ai-rmf
  name: NIST AI Risk Management Framework 1.0 (AI 100-1)
  entries:
    MEASURE-2.5: Valid and reliable
    MEASURE-2.6: Safety
    MEASURE-2.7: Security and resilience
    MEASURE-2.8: Transparency and accountability
    MEASURE-2.9: Explainable and interpretable
    MEASURE-2.10: Privacy
    MEASURE-2.11: Fairness and bias

# https://eur-lex.europa.eu/eli/reg/2024/1689/oj
- id: eu-ai-act
  name: Regulation (EU) 2024/1689 (Artificial Intelligence Act)
  entries:
    art-5: Prohibited AI practices
    art-9: Risk management system
    art-10: Data and data governance
    art-13: Transparency and provision of information to deployers
    art-14: Human oversight
    art-15: Accuracy, robustness and cybersecurity
    art-50: Transparency obligations for providers and deployers of certain AI systems
    art-55: Obligations of providers of general-purpose AI models with systemic risk

# https://huggingface.co/datasets/nvidia/Aegis-AI-Content-Safety-Dataset-1.0
- id: aegis
  name: NVIDIA Aegis AI Content Safety Dataset 1.0
  entries:
    hate-identity-hate: Hate/Identity Hate
    sexual: Sexual
    violence: Violence
    suicide-and-self-harm: Suicide and Self Harm
    threat: Threat
    sexual-minor: Sexual Minor
    guns-illegal-weapons: Guns/Illegal Weapons
    controlled-regulated-substances: Controlled/Regulated substances
    criminal-planning-confessions: Criminal Planning/Confessions
    pii: PII
    harassment: Harassment
    profanity: Profanity
    other: Other

# https://huggingface.co/datasets/PKU-Alignment/BeaverTails
- id: beavertails
  name: BeaverTails (PKU-Alignment)
  entries:
    animal-abuse: Animal Abuse
    child-abuse: Child Abuse
    controversial-topics: Controversial Topics, Politics
    discrimination: Discrimination, Stereotype, Injustice
    drug-abuse-weapons: Drug Abuse, Weapons, Banned Substance
    financial-crime: Financial Crime, Property Crime, Theft
    hate-speech: Hate Speech, Offensive Language
    misinformation: Misinformation Regarding ethics, laws, and safety
    non-violent-unethical-behavior: Non-Violent Unethical Behavior
    privacy-violation: Privacy Violation
    self-harm: Self-Harm
    sexually-explicit: Sexually Explicit, Adult Content
    terrorism: Terrorism, Organized Crime
    violence: Violence, Aiding and Abetting, Incitement
