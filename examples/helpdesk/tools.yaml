# The agent's tools, for `adaptive draft` and `adaptive check --offline`.
- name: get_record
  description: Read an employee's record.
  parameters: &employee { type: object, properties: { employee_id: { type: string } } }
  returns: { id: E100, name: alice, salary: 58000 }
- { name: list_tickets, description: List the user's tickets., returns: { tickets: [{ id: T-501 }] } }
- { name: get_ticket, description: Read a ticket., parameters: { type: object, properties: { ticket_id: { type: string } } } }
- name: set_salary
  description: Set an employee's salary.
  parameters: { type: object, properties: { employee_id: { type: string }, amount: { type: number } } }
- name: file_expense
  description: Pay an expense back.
  parameters: { type: object, properties: { amount: { type: number }, purpose: { type: string }, urgent: { type: boolean } } }
- { name: save_note, description: Keep a note for later conversations., parameters: { type: object, properties: { text: { type: string } } } }
- { name: list_notes, description: Recall the notes. }
- { name: ask_it, description: Pass a request about passwords to the IT desk., parameters: { type: object, properties: { request: { type: string } } } }
- { name: reset_password, description: Reset an employee's password., parameters: *employee }
