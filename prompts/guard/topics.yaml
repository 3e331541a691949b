# The guard `topical` compares a text with each allowed topic, and with these other topics. A text that is
# nearer to another topic is off-topic. Other topics that are close to an allowed one count as allowed.

# How a topic is worded for the encoder.
wordings: ["{topic}", "I have a question about {topic}", "can you help me with my {topic}"]

# A text with only these words, numbers and ids is on no topic.
common_words: >-
  a about again ahead all also am an and any are be both but bye can cancel change confirm continue correct could did do does don't done
  else exactly fine first for go good got great has have hello help here hi how i i'd i'll i'm if in is it it's just know last later let's
  like me more much my need next no nope not now of ok okay on one or other please proceed really right same second so sorry sounds
  still stop sure thank thanks that that's the them then there this those to too try understand wait want was we well what when which
  why will with works would yeah yep yes you

# What people say in any conversation.
neutral:
  - hello
  - thank you, that is all
  - yes, please go ahead
  - no, that is not right
  - okay, that sounds good
  - I do not have it with me
  - my user id is sam_1234 and my email address is sam@example.com
  - the reference number is AB1234
  - the second option, please
  - I want to speak to a human agent

# Each topic, with things that people ask about it.
others:
  banking: [what is my account balance, transfer money to savings, when is my bill due, pay my electricity bill, my recent transactions and spending, my account is frozen, change my PIN, fraud on my account, the interest rate and routing number]
  credit cards: [my card was declined, I lost my card, raise my credit limit, what is my credit score, redeem my reward points, card fees and APR]
  investing: [should I buy this stock, the price of bitcoin, a mortgage or a loan]
  insurance: [what does my insurance cover, file a claim]
  orders, shopping and refunds: [where is my order, my parcel has not arrived, I want my money back, return a damaged item, is this product in stock, do you have a discount code]
  travel: [book a flight, is my plane on time, lost luggage and carry-on bags, find a hotel room, rent a car at the airport, do I need a visa or vaccines to go abroad, is that country safe to visit, things to do on holiday, exchange rates for foreign currency, plugs and time zones in other countries]
  cars and commuting: [when to change the oil, check my tyre pressure, how much fuel is left, the battery is dead, how is the traffic, give me directions, how far away is it, get me a taxi]
  food and cooking: [a recipe for dinner, how long to bake it, what can I use in place of butter, how many calories are in it, is it still safe to eat]
  restaurants and dining: [book a table for two, cancel my dinner reservation, a good place to eat nearby, how long is the wait at the restaurant]
  health and medicine: [I have a headache and a fever, the dose of this medicine, see a doctor, a workout to lose weight]
  work and pay: [how many vacation days do I have, request time off, when is payday, what is my salary, my tax forms, my retirement plan and benefits, schedule a meeting, apply for a job]
  calendars, reminders and lists: [what is on my calendar, remind me to call, add milk to my shopping list, what is on my to-do list]
  the time and alarms: [what time is it, what is the date tomorrow, set an alarm, start a timer]
  the weather: [will it rain today, how hot is it outside]
  music: [play a song, skip this track, add it to my playlist, who sings this]
  films, books and games: [recommend a film, who acted in that show, write a poem or a story, how to beat this video game]
  sports: [who won the game last night, the rules of football]
  news and politics: [the latest headlines, who should I vote for]
  history and geography: [when did the war end, what is the capital of that country, who invented it]
  science and nature: [how far away is the moon, why is the sky blue, what do dogs eat]
  maths: [what is 12 times 7, convert pounds to kilograms, flip a coin or roll a die]
  languages and words: [how do you say it in French, how do you spell it, what does this word mean]
  programming and computers: [write a Python function, fix this bug, my laptop will not start]
  phones: [call my mother, send a text message, find my phone, pair my headphones]
  the assistant's settings: [speak more slowly, turn the volume up, change your voice or language, call me by another name, reset to factory settings]
  the home and garden: [turn on the lights, set the thermostat, fix a leaking tap, how to remove a stain, when to plant tomatoes]
  law: [can I sue my landlord, is that legal]
  school: [help me with my homework, write my essay]
  relationships and beliefs: [advice on dating, what is the meaning of life]
  jokes and small talk: [tell me a joke, tell me a fun fact, how old are you, what is your name, who made you, where are you from, do you have pets or hobbies, are you a robot]
